"""Whether DICOM objects belong together."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from prebiopsy.wording import listed


@dataclass(frozen=True, repr=False)
class Identity:
    """Digests of a header's patient and frame of reference. They are empty where a file does not say."""

    patient: str = ""
    coordinates: str = ""


def identity_mismatch(identities: Mapping[str, Identity], overlaid: Iterable[Iterable[str]]) -> str | None:
    """Return a message if the headers show that these objects do not belong together, else None.

    All must be of one patient, and each group in `overlaid` must share a frame of reference.
    """
    patients = {name: identity.patient for name, identity in identities.items() if identity.patient}
    if len(set(patients.values())) > 1:
        return f"The DICOM headers of {listed(patients)} do not all name the same patient."
    for group in overlaid:
        frames = {name: identities[name].coordinates for name in group if identities[name].coordinates}
        if len(set(frames.values())) > 1:
            return f"{listed(frames)} do not share a DICOM frame of reference, so one outline may not fit them all."
    return None
