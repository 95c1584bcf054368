"""Execute the notebooks. The status is 1 if a cell of any of them fails."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError

SECONDS_A_CELL = 300


def execute(path: Path, save: bool) -> None:
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(
        notebook,
        kernel_name="python3",
        timeout=SECONDS_A_CELL,
        record_timing=False,
        coalesce_streams=True,
        resources={"metadata": {"path": path.parent}},
    ).execute()
    if save:
        for cell in notebook.cells:
            cell.metadata.pop("execution", None)
        nbformat.write(notebook, path)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=Path, help="by default, all that are beside this file")
    parser.add_argument("--save", action="store_true", help="write the outputs back")
    options = parser.parse_args()
    status = 0
    for path in options.notebooks or sorted(Path(__file__).parent.glob("*.ipynb")):
        try:
            execute(path, options.save)
        except (CellExecutionError, CellTimeoutError, DeadKernelError) as failure:
            print(f"{path.name}: failed\n{failure}", file=sys.stderr)
            status = 1
        else:
            print(f"{path.name}: ok", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
