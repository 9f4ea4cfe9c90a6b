"""An object store's file system, with errors that can be trusted.

Each client library has exceptions of its own, and reports a missing bucket or expired keys as the
fault of whichever object was asked for. Here only `FileNotFoundError`, `FileExistsError` and
`PermissionError` speak of one object. All else is retried, and then stops the job.
"""

import time
from collections.abc import Callable
from types import MethodType
from typing import Any

from fsspec import AbstractFileSystem

from exudask.errors import ExudaskError, StorageError

# Between tries, each of which the client library may itself repeat.
_PAUSES = (0.5, 2.0, 8.0)
_BAD_CREDENTIALS = {
    "401",
    "AuthenticationFailed",
    "ExpiredToken",
    "InvalidAccessKeyId",
    "InvalidToken",
    "RequestTimeTooSkewed",
    "SignatureDoesNotMatch",
}
_NO_CREDENTIALS = {"NoCredentialsError", "PartialCredentialsError", "ProfileNotFound"}


class Denied(ExudaskError, PermissionError):
    """One request was refused, though the credentials may be good."""


class Archived(Denied):
    """One object is in cold storage."""


class ObjectStore:
    """Offers the methods of an fsspec file system. Messages say `name`, and never a file's."""

    def __init__(self, system: Any, name: str) -> None:
        self._system, self._name = system, name
        #: fsspec's own "create if absent" looks and then writes, so two writers can both succeed.
        self.has_own_create = system.pipe_file != MethodType(AbstractFileSystem.pipe_file, system)

    def __getattr__(self, method: str) -> Callable[..., Any]:
        request = getattr(self._system, method)

        def patiently(*arguments: Any, **options: Any) -> Any:
            for pause in _PAUSES:
                try:
                    return request(*arguments, **options)
                except Exception as error:
                    self._raise_if_lasting(error, options.get("mode"))
                time.sleep(pause)
            try:
                return request(*arguments, **options)
            except Exception as error:
                self._raise_if_lasting(error, options.get("mode"))
                raise StorageError(
                    f"{self._name} cannot be reached or keeps failing ({_code(error)}): "
                    "check the endpoint and the network, then run the same command again."
                ) from None

        return patiently

    def _raise_if_lasting(self, error: Exception, mode: str | None) -> None:
        code, name = _code(error), self._name
        if code == "NoSuchBucket":
            problem = f"There is no bucket {name}: create it, or correct its name."
        elif code in _BAD_CREDENTIALS:
            problem = f"{name} refuses the credentials ({code}): renew or correct them."
        elif code in _NO_CREDENTIALS:
            problem = f"No credentials were found for {name}: set AWS_PROFILE, or the AWS keys."
        elif code in ("ParamValidationError", "InvalidBucketName", "ValueError"):
            problem = f"{name} cannot be used: its name or its endpoint is not valid."
        elif code == "PreconditionFailed":  # s3fs knows only Amazon's wording of it.
            raise FileExistsError(code) from None
        elif code in ("NotImplemented", "501"):
            if mode == "create":
                raise NotImplementedError(code) from None
            problem = f"The server of {name} does not support a request that is needed ({code})."
        elif code in ("InvalidObjectState", "BlobArchived"):
            raise Archived(f"An object in {name} is archived: restore it first.") from None
        elif _is_refusal(error):
            raise Denied(f"{name} denies access: check the credentials and their rights.") from None
        elif isinstance(error, FileNotFoundError | FileExistsError | MemoryError):
            raise error
        else:
            return
        raise StorageError(problem) from None


def _is_refusal(error: Exception) -> bool:
    # Google's client says so only in words, and Azure's by a status.
    in_words = type(error) is OSError and str(error).startswith("Forbidden")
    return isinstance(error, PermissionError) or in_words or getattr(error, "status_code", 0) == 403


def _code(error: Exception) -> str:
    """S3's or Azure's own name for an error, Google's status, or else the name of its type."""
    for each in (error, error.__cause__):
        reply = getattr(each, "response", None)
        if isinstance(reply, dict) and reply.get("Error", {}).get("Code"):
            return str(reply["Error"]["Code"])
    code = getattr(error, "error_code", None) or getattr(error, "code", None)
    return str(getattr(code, "value", code) or type(error).__name__)
