import pytest

LEASE = 3


@pytest.fixture
def site(site):
    """Short leases and frequent checkpoints, so that a fault plays out in seconds."""
    site.settings |= {"lease_seconds": LEASE, "checkpoint_seconds": 0.2}
    site.lease = LEASE
    return site
