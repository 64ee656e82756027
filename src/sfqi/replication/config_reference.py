"""Write config/README.md and the config's schema, from the experiments' settings."""

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from sfqi.replication.catalogue import config_model, load, sections
from sfqi.replication.settings import LogGrid, Settings

COMMAND = "python -m sfqi.replication.config_reference"
INTRODUCTION = f"""# Settings

Change a setting with `--config`, or in a YAML file given to `--configfile`. Mappings are merged
and lists are replaced. A bad value or an unknown key stops the run and is named.

```sh
snakemake --cores 2 fig_6_1 --config run=trial seeds=3 'fig_6_1={{methods: [gl]}}'
```

A grid such as `lams` has `count` values from `low` to `high`, in equal ratios. An empty cell means
the paper scale's value. `{COMMAND}` writes this page from the
modules in `src/sfqi/replication/experiments/`.
"""


def _shown(value: Any) -> str:
    text = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=10**6)
    return f"`{text.strip()[1:-1]}`"


def _rows(scales: list[Settings], prefix: str) -> Iterator[str]:
    for name, field in type(scales[0]).model_fields.items():
        values = [getattr(scale, name) for scale in scales]
        if not isinstance(values[0], Settings) or isinstance(values[0], LogGrid):
            dumps = (scale.model_dump(mode="json", include={name})[name] for scale in scales)
            paper, *others = map(_shown, dumps)
            meaning = " ".join((field.description or "").split())
            cells = [f"`{prefix}{name}`", meaning, paper, *(v * (v != paper) for v in others)]
            yield f"| {' | '.join(cells)} |"
        elif not values[0].key:
            yield from _rows(values, f"{prefix}{name}.")


def _table(title: str, about: str, scales: list[Any]) -> str:
    head = "| Key | Meaning | Paper | Quick | Extended |\n|---|---|---|---|---|"
    return "\n".join([f"## {title}", "", about, "", head, *_rows(scales, ""), ""])


def reference() -> str:
    scales = [load({"scale": scale}) for scale in ("paper", "quick", "extended")]
    parts = [
        _table(f"`{key}`", inspect.getdoc(section) or "", [scale[section] for scale in scales])
        for key, section in sections().items()
    ]
    return "\n".join([INTRODUCTION, _table("The run", "These are top-level keys.", scales), *parts])


def schema() -> str:
    """For editors and the workflow catalog. The run itself checks against the settings."""

    def partial(node: Any) -> Any:
        # A user's config holds only what it changes, and the reference has the prose.
        if not isinstance(node, dict):
            return node
        left_out = ("title", "required", "default", "description")
        return {key: partial(value) for key, value in node.items() if key not in left_out}

    whole = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    whole |= partial(config_model().model_json_schema())
    return f"# Written by {COMMAND}\n" + yaml.safe_dump(whole, default_flow_style=None, width=100)


GENERATED = {"config/README.md": reference, "workflow/schemas/config.schema.yaml": schema}

if __name__ == "__main__":
    for path, text in GENERATED.items():
        Path(path).write_text(text(), "utf-8")
