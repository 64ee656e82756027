"""Execute a notebook, so that it fails in the pipeline before it fails for a reader."""

from pathlib import Path

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbconvert import HTMLExporter

PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>{title}</title>
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; max-width: 60em; margin: 2em auto; padding: 0 1em; }}
pre, .output_html {{ overflow-x: auto; font-size: 13px; }}
.input_area {{ background: #f5f5f5; padding: 1px 1em; }}
.prompt, .anchor-link {{ display: none; }}
img {{ max-width: 100%; }}
</style>
{body}
</html>
"""


def execute(inputs: list[Path]) -> tuple[str, str]:
    """The notebook's page with its outputs, for the results and for the reports.

    An error in any cell is raised. The page loads nothing from elsewhere.
    """
    notebook = nbformat.read(inputs[0], as_version=4)
    # With no folders to search, the kernel is this Python, whichever others the user has installed.
    kernels = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    NotebookClient(notebook, kernels, record_timing=False).execute(cleanup_kc=True)
    body = HTMLExporter(template_name="basic").from_notebook_node(notebook)[0]
    page = PAGE.format(title=inputs[0].stem, body=body)
    return page, page
