"""The region and credentials for S3, from the environment and the AWS configuration files.

No source here is an instance or container metadata endpoint.
"""

import configparser
import json
import os
import re
import shlex
import subprocess
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from pathlib import Path
from threading import Lock
from xml.etree import ElementTree

import urllib3
from minio.credentials.credentials import Credentials
from minio.credentials.providers import Provider

from locusmith.errors import InputError, UnavailableError
from locusmith.read_errors import translate_read_errors

_DEFAULT_REGION = "us-east-1"
_AMAZON_REGION_PATTERN = re.compile(r"[.-]([a-z]{2}(?:-[a-z]+)+-\d+)\.(?:vpce\.)?amazonaws\.com")
_REFRESH_MARGIN = timedelta(minutes=5)  # before expiry, to allow for clock skew
_REQUEST_TIMEOUT_SECONDS = 60


def resolve_region(endpoint_host: str) -> str:
    """Return the region in an Amazon `endpoint_host`, or else the configured one."""
    if match := _AMAZON_REGION_PATTERN.search(endpoint_host):
        return match[1]
    configured = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    return configured or _read_profile().get("region") or _DEFAULT_REGION


class CredentialProvider(Provider):
    """Returns the first of: keys in the environment, web identity there, and the profile's.

    Files are read again for each request, and temporary credentials are renewed before they expire.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._temporary_credentials: dict[tuple[str, ...], Credentials] = {}

    def retrieve(self) -> Credentials:
        variables = {name.lower(): value for name, value in os.environ.items()}
        if credentials := _get_static_credentials(variables):
            return credentials
        if variables.get("aws_web_identity_token_file"):
            return self._get_temporary_credentials(
                {name.removeprefix("aws_"): value for name, value in variables.items()}
            )
        profile = _read_profile()
        if profile.get("web_identity_token_file"):
            return self._get_temporary_credentials(profile)
        # With `role_arn`, the profile's keys would be those of the wrong identity.
        if "role_arn" not in profile:
            if credentials := _get_static_credentials(profile):
                return credentials
            if profile.get("credential_process"):
                return self._get_temporary_credentials(profile)
        raise InputError(
            "No S3 credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
            "AWS_WEB_IDENTITY_TOKEN_FILE and AWS_ROLE_ARN, or an AWS_PROFILE that has keys, "
            "web_identity_token_file or credential_process. "
            "Set AWS_ENDPOINT_URL for a server other than Amazon's."
        )

    def _get_temporary_credentials(self, settings: Mapping[str, str]) -> Credentials:
        names = ("web_identity_token_file", "role_arn", "credential_process")
        token_file, _, command = source = tuple(settings.get(name, "") for name in names)
        with self._lock:
            credentials = self._temporary_credentials.get(source)
            if credentials is None or _is_expiring(credentials):
                fields = _assume_role(settings) if token_file else _run_credential_process(command)
                credentials = self._temporary_credentials[source] = _parse_credentials(fields)
            return credentials


def _is_expiring(credentials: Credentials) -> bool:
    expiration = credentials.expiration  # in UTC, without a time zone
    return bool(expiration and expiration.replace(tzinfo=UTC) < datetime.now(UTC) + _REFRESH_MARGIN)


def _get_static_credentials(settings: Mapping[str, str]) -> Credentials | None:
    access_key, secret = settings.get("aws_access_key_id"), settings.get("aws_secret_access_key")
    if not (access_key and secret):
        return None
    return Credentials(access_key, secret, settings.get("aws_session_token"))


def _read_profile() -> dict[str, str]:
    """Return the settings of AWS_PROFILE. The credentials file overrides the config file."""
    name = os.environ.get("AWS_PROFILE") or "default"
    settings: dict[str, str] = {}
    for variable, default_path, sections in (
        ("AWS_CONFIG_FILE", "~/.aws/config", {f"profile {name}", name}),
        ("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials", {name}),
    ):
        path = Path(os.environ.get(variable) or default_path).expanduser()
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        try:
            parser.read(path, encoding="utf-8-sig")
        except configparser.Error, UnicodeError:
            # The parser's message quotes the line, which may contain a secret key.
            raise InputError(f"{path}: expected an INI file of AWS profiles in UTF-8.") from None
        for section in filter(sections.__contains__, parser.sections()):
            settings.update(parser[section])
    return settings


def _assume_role(settings: Mapping[str, str]) -> dict[str, str]:
    """Exchange the web identity token for credentials, and return the fields of the response."""
    path = Path(settings["web_identity_token_file"]).expanduser()
    with translate_read_errors(path):
        token = path.read_text().strip()
    region = resolve_region("")
    endpoint = (
        os.environ.get("AWS_ENDPOINT_URL_STS")
        or os.environ.get("AWS_ENDPOINT_URL")
        or "s3.amazonaws.com"
    )
    if re.search(r"\bs3[.-].*amazonaws\.com", endpoint):
        endpoint = f"https://sts.{region}.amazonaws.com{'.cn' * region.startswith('cn-')}"
    form = {
        "Action": "AssumeRoleWithWebIdentity",
        "Version": "2011-06-15",
        "RoleArn": settings.get("role_arn", ""),
        "RoleSessionName": settings.get("role_session_name") or "locusmith",
        "WebIdentityToken": token,
    }
    # minio's WebIdentityProvider puts the token in the URL, and so in logs and error messages.
    with urllib3.PoolManager(timeout=_REQUEST_TIMEOUT_SECONDS, retries=False) as http:
        response = http.request("POST", endpoint, fields=form, encode_multipart=False)
    try:
        elements = ElementTree.fromstring(response.data).iter()
        fields = {element.tag.rpartition("}")[2]: element.text or "" for element in elements}
    except ElementTree.ParseError:
        fields = {}
    if response.status != HTTPStatus.OK:
        code = fields.get("Code", "no error code")
        is_transient = response.status >= HTTPStatus.INTERNAL_SERVER_ERROR or code in (
            "Throttling",
            "IDPCommunicationError",
        )
        raise (UnavailableError if is_transient else InputError)(
            f"{endpoint} rejected the token in {path} for the role {form['RoleArn']!r} "
            f"(HTTP {response.status}, {code})."
        )
    return fields


def _run_credential_process(command: str) -> dict[str, str]:
    try:
        output = subprocess.check_output(shlex.split(command), timeout=_REQUEST_TIMEOUT_SECONDS)
        return dict(json.loads(output))
    except (OSError, subprocess.SubprocessError, ValueError, TypeError) as error:
        raise InputError(
            f"The AWS profile's credential_process failed ({type(error).__name__}): "
            "expected exit status 0 and JSON on standard output."
        ) from None


def _parse_credentials(fields: Mapping[str, str]) -> Credentials:
    try:
        expiration = fields.get("Expiration")
        return Credentials(
            fields["AccessKeyId"],
            fields["SecretAccessKey"],
            fields.get("SessionToken"),
            datetime.fromisoformat(expiration) if expiration else None,
        )
    except KeyError, ValueError:
        raise InputError(
            "The temporary S3 credentials are invalid: expected AccessKeyId, SecretAccessKey and "
            "an optional ISO 8601 Expiration."
        ) from None
