"""Sentences that interpret a result, each with the conditions under which it is true.

{% call finding() %}
{{ require(ours < theirs) }} Ours is better: {{ ours }} against {{ theirs }}.
{% endcall %}
"""

from collections.abc import Callable

from jinja2 import UndefinedError

TOO_SMALL = "*[This run's grid is too small for a finding that the full paper makes here.]*"
TURNED = "[**Does not hold in this run:** {}]"


class Findings:
    """If they are `binding`, one that fails stops the build. Otherwise it is marked in the text."""

    def __init__(self, binding: bool) -> None:
        self.binding, self.holds = binding, True
        self.turned: list[str] = []

    def require(self, *conditions: object) -> str:
        self.holds = self.holds and all(conditions)
        return ""

    def finding(self, caller: Callable[[], str]) -> str:
        self.holds = True
        try:
            sentences = " ".join(caller().split())
        except (LookupError, UndefinedError):
            if self.binding:
                raise
            return TOO_SMALL + "\n"
        if not self.holds:
            self.turned.append(sentences)
        return (sentences if self.holds else TURNED.format(sentences)) + "\n"

    def raise_if_any_turned(self) -> None:
        if self.binding and self.turned:
            heading = "The tables no longer bear out these sentences of workflow/report/:"
            raise ValueError("\n- ".join([heading, *self.turned]))
