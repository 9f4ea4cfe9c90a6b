"""The method `multimodel`: its stages, its features, and its selection and validation."""
