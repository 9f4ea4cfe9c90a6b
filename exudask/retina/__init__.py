"""What all methods share: the frame, landmarks, gradability, lesions and grade."""
