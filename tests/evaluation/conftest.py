import pytest


@pytest.fixture
def scored(simulated):
    d = simulated
    return (
        d.cspca.to_numpy() == 1,
        (-6 + 0.06 * d.age + 0.2 * d.psa - 0.02 * d.volume + 1.5 * (d.pirads > 3)).to_numpy(),
    )
