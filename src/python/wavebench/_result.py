"""What comes of a launch."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Finding:
    """An error, a warning or a note. `wavebench explain CODE` says more."""

    severity: str
    code: str
    message: str
    file: str | None
    line: int | None

    def __str__(self) -> str:
        place = "".join(f"{part}:" for part in (self.file, self.line) if part)
        return f"{place} {self.severity}[{self.code}]: {self.message}".lstrip()


@dataclass(frozen=True)
class Estimate:
    """What the launch would take on a model of a GPU."""

    gpu: str
    seconds: float
    cycles: int
    bound: str
    """`matrix`, `valu`, `lds` or `memory`."""
    validated: bool
    """Whether that model has been held against public measurements."""


@dataclass(frozen=True)
class Result:
    """One launch. `report` is all of wavebench's JSON report."""

    verdict: str
    """`unchecked` unless the launch was given an `expect`."""
    device: str | None
    """`emu`, or `hip:N`."""
    findings: list[Finding]
    estimate: Estimate | None
    gpu_seconds: float | None
    """Measured on a GPU, and so None on the emulator. With `timed`, the median of many runs."""
    printed: str
    report: Mapping[str, Any] = field(repr=False)

    @classmethod
    def of(cls, report: Mapping[str, Any]) -> Result:
        """Reads a report. Of a launch on two devices, it gives the GPU's."""
        launch = report["launches"][-1] if report["launches"] else {}
        estimate = launch.get("estimate")
        device = launch.get("device")
        findings = [
            Finding(it["severity"], it["code"], it["message"], it["file"], it["line"])
            for it in report["diagnostics"]
        ]
        return cls(
            verdict=launch.get("verdict", "skipped"),
            device=device,
            findings=findings,
            estimate=estimate and Estimate(*(estimate[key] for key in Estimate.__annotations__)),
            gpu_seconds=launch["seconds"] if device and device.startswith("hip") else None,
            printed=launch.get("printed", ""),
            report=report,
        )


class KernelError(Exception):
    """The kernel is wrong, or could not be run. The text has the findings at their lines."""

    def __init__(self, text: str, result: Result) -> None:
        super().__init__(text, result)
        self.result = result
        self.findings = result.findings

    def __str__(self) -> str:
        return str(self.args[0])
