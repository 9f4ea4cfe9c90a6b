from unittest.mock import Mock

from exudask.store import bucket


def test_metadata_goes_to_s3_with_its_checksum_so_that_a_cut_upload_leaves_nothing(monkeypatch):
    system = Mock()
    monkeypatch.setattr(bucket, "locate", lambda url: (system, "b/s"))
    bucket.Bucket("s3://b/s").write("log/1/zarr.json", b"abc", replace=False)
    # The MD5 of "abc" from RFC 1321, 900150983cd24fb0d6963f7d28e17f72, in base 64.
    expected = {"mode": "create", "ContentMD5": "kAFQmDzST7DWlj99KOF/cg=="}
    assert system.pipe_file.call_args.kwargs == expected
