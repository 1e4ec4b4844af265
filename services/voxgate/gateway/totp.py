"""The possession factor: time-based one-time passwords (RFC 6238)."""

from datetime import datetime

import pyotp
from pyotp.utils import strings_equal

from voxgate.gateway.store.users import User


def new_secret(user: User) -> tuple[str, str]:
    """A secret, and the URI that hands it to an authenticator app."""
    secret = pyotp.random_base32()
    return secret, pyotp.TOTP(secret).provisioning_uri(user.name, issuer_name=f"Voxgate {user.tenant}")


def matching_step(user: User, code: str, time: datetime) -> int | None:
    """The code's time step, if it is within one of now and later than the last one accepted."""
    if not user.totp_secret:
        return None
    totp = pyotp.TOTP(user.totp_secret)
    steps = [totp.timecode(time) + drift for drift in (-1, 0, 1)]
    # Apps show the code as "123 456".
    right = [step for step in steps if strings_equal("".join(code.split()), totp.generate_otp(step))]
    return next((step for step in right if step > user.totp_step), None)
