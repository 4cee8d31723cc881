"""Settings, read from environment variables that start with TSGD_SWEEP_."""

import ipaddress
import re
from pathlib import Path
from typing import Annotated

import platformdirs
from pydantic import AfterValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from tsgd_sweep.errors import InvalidInput

PREFIX = "TSGD_SWEEP_"
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Location = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True)

    home: Location = Field(default_factory=lambda: platformdirs.user_data_path("tsgd-sweep"))
    database_url: SecretStr | None = None
    url: str = "http://127.0.0.1:8000"
    token: SecretStr | None = None
    token_file: Location | None = None
    mirror: SecretStr | None = None
    lease_seconds: Seconds = 60
    checkpoint_seconds: Seconds = 60
    hang_seconds: Seconds = 3600

    @property
    def database(self) -> str:
        if self.database_url:
            return self.database_url.get_secret_value()
        return f"sqlite:///{self.home / 'sweeps.db'}"

    @property
    def token_path(self) -> Path:
        return self.token_file or self.home / "token"


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidInput(f"{PREFIX}{first['loc'][0]}".upper(), f"{first['msg']}.") from None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_token(token: str) -> str:
    if not re.fullmatch(r"[!-~]+", token.strip()):
        raise InvalidInput(f"{PREFIX}TOKEN", "use ASCII letters, digits and punctuation only.")
    return token.strip()
