"""What a demo says as it goes."""

import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Tour:
    folder: Path  # where it works
    out: Path  # where the user will find it
    announce: Callable[[str], object]

    @property
    def study(self) -> Path:
        return self.folder / "study.toml"

    def step(self, heading: str) -> None:
        self.announce(f"\n{heading}")

    def say(self, *sentences: str) -> None:
        self.announce(textwrap.fill(" ".join(sentences), 100, initial_indent="   ", subsequent_indent="   "))

    def close(self, pages: Mapping[str, str]) -> None:
        """`pages` says what each page other than the report holds."""
        self.step(f"Open {self.out / 'report.html'}.")
        paths = {str(self.out / name): what for name, what in pages.items()}
        for path, what in paths.items():
            self.announce(f"   {path.ljust(max(map(len, paths)))}  {what}")
