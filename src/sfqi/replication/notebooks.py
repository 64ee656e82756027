"""Execute a notebook, so that it fails in the pipeline before it fails for a reader."""

from pathlib import Path

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbconvert import HTMLExporter


def execute(inputs: list[Path]) -> str:
    """The page of the notebook, with its outputs. An error in any cell is raised."""
    notebook = nbformat.read(inputs[0], as_version=4)
    # With no folders to search, the kernel is this Python, whichever others the user has installed.
    kernels = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    NotebookClient(notebook, kernels, record_timing=False).execute(cleanup_kc=True)
    return HTMLExporter().from_notebook_node(notebook, {"metadata": {"name": inputs[0].stem}})[0]
