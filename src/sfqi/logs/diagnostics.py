"""A log checked against itself: roles that only its episodes show, and readings left in doubt."""

import re
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from sfqi.logs import statistics
from sfqi.logs.columns import folded, words
from sfqi.logs.episodes import ALONE, LAST_ROWS, Episodes, end_readings
from sfqi.logs.errors import LogError, Readings, listing, quoted
from sfqi.logs.resets import jumps
from sfqi.logs.schema import CLOCK, ENOUGH_ROWS, FEATURES, MANY_VALUES, Schema, refined
from sfqi.logs.statistics import FEW, UNLIKELY, alike, centred, is_associated, score, terms
from sfqi.logs.table import Table

MOST_ROWS, MOST_COLUMNS = 20_000, 300
STAGE = re.compile(
    r"(stage|visit|period|round|trial|turn|wave|phase|hour|day|week|month|year|time|t)(_n\w*)?"
)
COST = re.compile(
    r"(?!.*(neg|minus|sav|reduc|avoid|weight_loss|free|relief|adjusted))(\w+_)?(cost|loss|lost"
    r"|penalt(y|ie)|error|r?mse|mae|regret|expense|expenditure|spend(ing)?|fine|latency|delay"
    r"|wait(ing)?|duration|(response|travel|recovery)_time|(time|days)_to_(recover|heal)\w*|los"
    r"|length_of_stay|hospital\w*|mortality|death|died|dead|relapsed?|readmi\w+|complication"
    r"|bleed\w*|infect\w+|injur\w+|symptom|severity|toxicity|pain|harm|risk|churn(ed)?|dropout"
    r"|attrition|cancel\w*|no_show|default(ed)?|recidivism|complaint|fail(ure|ed)|crash|accident"
    r"|damage|defect|downtime|stockout|waste|fuel|emission|energy_used?)(e?s)?(_\w+)?"
)
FATE = re.compile(r"(is_)?(masks?|alive|cont(inue)?s?|running|died|dead|quit|exit|stop(ped)?)")
TREATMENT = re.compile(r"action|arm|treat|trt|group|variant|condition|drug|dose|assign|offer|choi")
UNIT = re.compile(
    r"(\w+_)?(school|class(room)?|clinic|hospital|site|cent(er|re)|village|store|shop|household"
    r"|family|cluster|district|ward|teacher|doctor|firm|branch)(_?(id|no|name|code))?"
)
AFTER = "it is not known before the action"
NEXT_NAMES = ("{}_next", "{}.next", "next{}", "next.{}", "{}_prime", "{}'", "new_{}", "{}_new")


class Diagnostics:
    """Settles the `schema`'s roles, or asks. It looks at a `sample` of whole episodes."""

    def __init__(self, table: Table, schema: Schema, episodes: Episodes, myopic: bool) -> None:
        self.table, self.schema, self.episodes = table, schema, episodes
        self.sequential = not (myopic or episodes.terminal.all())
        self.marked = episodes.order.marked and not episodes.alone
        ids = np.cumsum(episodes.ranks == 0) if self.marked else np.arange(len(episodes.ids)) // 99
        share = MOST_ROWS / len(ids) if ids[-1] > 1000 else 1
        self.at = np.flatnonzero(np.random.default_rng(0).random(ids[-1] + 1)[ids] < share)
        self.at = self.at[: 2 * MOST_ROWS]
        self.sample = sample = episodes.take(self.at)
        self.rows, self.ids = sample.state, np.cumsum(sample.ranks == 0) - 1
        self.tasks = pd.factorize(table.tasks[self.rows])[0]
        self.rewards, self.actions = np.nan_to_num(sample.rewards), np.zeros(len(self.at), int)
        for name in schema.actions:
            self.actions = refined(self.actions, table.coded(name)[0][sample.action])
        self.has_terminal = bool(schema.having("terminal") or table.columns.terminal)
        is_told = self.has_terminal or table.columns.last_is_terminal
        self.is_endless = self.sequential and not is_told

    def run(self, is_first: bool) -> tuple[np.ndarray | None, np.ndarray | None]:
        """Each row's cluster and propensity. is_first: the features are not a model's already."""
        schema, table, reward = self.schema, self.table, self.table.original("reward")
        if COST.fullmatch(words(reward)) and table.columns.minimize is None:
            readings = {"less is better": {"minimize": True}, "more is": {"minimize": False}}
            table.found.ask(f"{quoted(reward)} sounds like a cost", readings)
        clusters = self._clusters()
        for name in schema.having(*FEATURES, "not chosen") if self.sequential else ():
            if not (name in schema.chosen or re.fullmatch(rf".+_\d+|{STAGE.pattern}", words(name))):
                self._check_end_flag(name, schema.twins.get(name, name))
        if is_first:
            self._check_next_names()
            for name in schema.open_features:
                schema.roles[name] = self._role(name)
        if self.sequential:
            self._check_order()
            self._check_last_rows()
        propensities = self._propensities()
        if propensities is not None and is_first:
            self._check_balance(propensities[self.sample.action], clusters)
        return clusters, propensities

    def _ask(self, names: list[str], problem: str, readings: Readings | None = None) -> str:
        self.schema.roles.update(dict.fromkeys(names, "in doubt"))
        self.table.found.ambiguities[f"{listing(names)} {problem}"] = (readings or {}) | {
            AFTER: {"ignore": list(map(self.table.original, names))},
            "it is part of the state": {"keep": names},
        }
        return "in doubt"

    def _values(self, name: str) -> np.ndarray:
        """In the sample, as numbers or as the codes of labels, with NaN for a blank."""
        if self.table.column(name).dtype.kind in "fiub" or self.schema.roles.get(name) == "number":
            return self.table.numbers(name)[self.rows]
        codes, labels = self.table.coded(name)
        return np.where(labels == "", np.nan, np.arange(len(labels)))[codes[self.rows]]

    def _terms(self, name: str) -> np.ndarray:
        is_text = self.table.column(name).dtype.kind == "O"
        return terms(self._values(name), is_text and self.schema.roles.get(name) != "number")

    def _changes(self, name: str) -> bool:
        """Whether a column has two values in some episode. A blank is no value."""
        filled = ~np.isnan(values := self._values(name))
        changes = (np.diff(values[filled]) != 0) & (np.diff(self.ids[filled]) == 0)
        return self.sample.order.is_known and not self.sample.alone and bool(changes.any())

    def _clusters(self) -> np.ndarray | None:
        """The unit that is named, or that is treated as a whole, or else a person or a school."""
        table, schema, ranked = self.table, self.schema, []
        names = [*schema.open_features, *schema.having("not chosen")]
        units = [name for name in names if UNIT.fullmatch(words(name))]
        n_episodes = self.ids[-1] + 1 if self.marked else len(self.ids)
        for name in {*schema.owners, *schema.having("identifier"), *units} - {
            table.find("episode")
        }:
            codes = pd.factorize(table.column(name).iloc[self.rows], use_na_sentinel=False)[0]
            n_units = codes.max() + 1
            if not 4 <= n_units < 0.9 * n_episodes or (self.marked and self._changes(name)):
                continue
            if refined(codes, self.actions).max() < n_units and self.actions.any():
                ranked.append((0, n_units, name))
            elif name in schema.owners or (UNIT.fullmatch(words(name)) and name not in units):
                ranked += [(1, n_units, name)] if n_units >= FEW else []
        if not (name := table.columns.cluster or (min(ranked)[2] if ranked else "")):
            return None
        if table.require(name) not in {*schema.owners, *schema.chosen, *schema.having("task")}:
            schema.roles[table.require(name)] = "cluster"
        return table.coded(name, needed=bool(table.columns.cluster))[0]

    @cached_property
    def _ends(self) -> np.ndarray:
        """Last rows, and those whose next state is not where the log goes on."""
        sample, order = self.sample, self.sample.order
        if not self.schema.has_next:
            return sample.last
        reached = order.next_states[self.rows]
        if order.is_known:
            broken = sample.last | (reached != order.states[sample.following])
            return broken if broken.mean() < (1 + sample.last.mean()) / 2 else sample.last
        broken = ~np.isin(reached, order.states)
        return broken if broken.mean() < 0.9 else sample.open

    def _check_end_flag(self, name: str, column: str) -> None:
        """A column that has one value until an episode's last row, whatever its name or sign."""
        table, schema, sample, ends = self.table, self.schema, self.sample, self._ends
        is_known = not self.is_endless
        is_moot = is_known and (column != name or schema.roles[name] == "not chosen")
        if is_moot or ends.all() or table.column(column).iloc[:100].nunique() > 50:
            return
        codes, labels = table.coded(column)
        codes, final = codes[self.rows], codes[sample.following]
        usual = np.bincount(codes[~ends]).argmax()
        if self.is_endless and not schema.has_next:
            codes = np.where(ends & (final != usual), final, codes)  # on a row of the final state
        marks = codes != usual
        values = sorted(labels[np.unique(codes[marks])])
        if not (ends[marks].all() and ends.mean() ** marks.sum() * len(schema.roles) < 0.001):
            if len(values) == 1 and column == name and not (is_known or table.find("episode")):
                marks = marks if marks.mean() < 0.5 else ~marks
                moved = jumps(table, schema, self.rows, sample.following)
                far = (moved > np.quantile(moved[~marks], 0.9))[marks]
                if sample.order.is_known and 0.1 ** far.sum() < UNLIKELY**2 and far.mean() > 0.5:
                    readings = end_readings(table, name, [labels[codes[marks][0]]])
                    self._ask([name], "is followed by a jump of the state, as an end is", readings)
        elif (
            not np.ptp(sample.ranks[marks])
            and self.marked
            and (is_known or values[1:] or not marks[ends].all())
        ):
            return  # a variable of the last stage, such as the response to a first treatment
        elif len(values) > FEW:
            schema.roles[name] = "outcome" if column == name else schema.roles[name]
        elif not is_known and (sample.open[marks].any() or not schema.having("truncated")):
            self._ask([name], "seems to mark ends", end_readings(table, column, values))
        elif column != name or len(schema.having(*FEATURES)) == 1:
            return
        elif schema.has_next or labels[usual] == "" or alike(codes, sample.terminal):
            schema.roles[name] = "end flag"
        else:
            self._ask([name], "differs only on the last rows of episodes")

    def _check_next_names(self) -> None:
        """Read as a feature, a next value would show the policy the future."""
        names = {folded(name): name for name in self.schema.open_features}
        known = [folded(name) for name in self.schema.having(*FEATURES)]
        for pattern in NEXT_NAMES:
            if later := [names[key] for key in map(pattern.format, known) if key in names]:
                readings: Readings = {"it holds the next state": {"next_name": pattern}}
                self._ask(
                    later, "is named like a next value", {} if self.schema.twins else readings
                )

    def _role(self, name: str) -> str:
        """That of a column with no next value, which so far looks like a feature."""
        schema, role, values = self.schema, self.schema.roles[name], self._values(name)
        changes, n_values = self._changes(name), len(pd.unique(values))
        is_state = self.sequential and not schema.has_next
        is_only = len(schema.having(*FEATURES)) == 1
        names_episodes = n_values > max(MANY_VALUES, 0.8 * self.ids[-1]) and not changes
        if role == "category" and self.marked and names_episodes:
            return "identifier"
        # A clock that starts anew in each episode tells the stage, which is part of the state.
        is_clock = changes and CLOCK.fullmatch(words(name)) and n_values > len(values) / 2
        if is_clock and not is_only and (np.diff(values)[np.diff(self.ids) == 0] > 0).all():
            return "time"
        if self.marked and not is_only and statistics.is_return(values, self.rewards, self.ids):
            return "outcome"
        if len(values) >= ENOUGH_ROWS and n_values > 1 and not (is_state and is_only):
            same = alike(values, self.rewards) or any(
                np.array_equal(values, sign * self.rewards) for sign in (1, -1)
            )
            if same and not (is_state or is_only or (n_values == 2 and self.is_endless)):
                return "copy of the reward"
            if alike(values, self.actions) and (TREATMENT.search(words(name)) or n_values > 2):
                return "copy of the action"
        if how := statistics.separates(values, self.actions, role == "category"):
            if not self.sequential or (how == "value" and (n_values == 2 or not is_only)):
                return self._ask([name], "settles the action", self._other_readings(name, how))
            self.table.found.notes.append(
                f"{quoted(name)} settles the action: no two can be compared"
            )
        if self.is_endless and not self.marked and n_values == 2 and FATE.fullmatch(words(name)):
            return self._ask([name], "may mark ends", self._other_readings(name, ""))
        if not schema.has_next:
            return role
        # Leaving a column out is safe only if it confounds nothing.
        try:
            self.table.numbers(name, needed=role == "number", may_be_missing=True)
        except LogError:
            if is_associated(terms(self.actions, True), self._terms(name), self.tasks):
                raise
            return "unreadable"
        if changes and is_associated(terms(self.actions, True), self._terms(name), self.tasks):
            return self._ask([name], "changes within episodes and goes with the action")
        return "changing" if changes else role

    def _other_readings(self, name: str, how: str) -> Readings:
        """What else a column that settles the action may be."""
        values = sorted(set(self.table.labels(name)[self.rows]))
        if self.is_endless and len(values) == 2:
            ends = (end_readings(self.table, name, [each])["nothing follows"] for each in values)
            return {f"nothing follows {quoted(v)}": e for v, e in zip(values, ends, strict=True)}
        is_unit = how == "all" and 4 <= len(values) < len(self.rows) / FEW
        return {"it names units that were treated as wholes": {"cluster": name}} if is_unit else {}

    def _check_order(self) -> None:
        """Rows that are joined as they stand, against a column that suggests otherwise."""
        table, schema, sample, ask = self.table, self.schema, self.sample, self.table.found.ask
        if schema.has_next:
            states, going = sample.order.states, ~sample.terminal
            moves = (states[self.rows] != states[sample.following])[going].any()
            if moves and np.array_equal(states, sample.order.next_states):
                wrong = {"the next values are wrong": {"ignore": list(schema.twins.values())}}
                ask("each next state equals its own state, not the next row's", wrong | ALONE)
            return
        named = table.find("episode")
        n_named = table.column(named).nunique() if named else 1
        is_told = schema.having("step") or {*schema.owners} - {named}
        if not is_told and (n_named < FEW if named else schema.having("time") or not self.marked):
            for name in schema.having("identifier", "cluster"):
                header, n_values = table.original(name), table.column(name).nunique()
                if n_named < n_values <= len(table) / 2 and self._changes(name):
                    owns = {"it says whose rows they are": {"rename": {header: "person_id"}}}
                    other = {"the rows follow each other anyway": {"ignore": [header]}}
                    ask(f"{quoted(name)} changes from row to row, and recurs", owns | other | ALONE)
            for name in filter(self._links_rows, schema.open_features[:50]):
                owns = {"it does": {"rename": {table.original(name): "person_id"}}}
                other = {"it is part of the state": {"keep": [name]}}
                ask(f"{quoted(name)} seems to say whose rows these are", owns | other | ALONE)
        if schema.having("step", "time") or not schema.owners or table.columns.sort is False:
            return
        for name in filter(lambda name: STAGE.fullmatch(words(name)), schema.having("number")):
            codes = pd.factorize(self._values(name), sort=True)[0]
            counts_rows = refined(self.ids, codes).max() + 1 == len(codes)
            is_falling = (np.diff(codes) < 0)[np.diff(self.ids) == 0].any()
            if counts_rows and is_falling and codes.max() < 2 * (sample.ranks.max() + 1):
                step = {"it gives their order": {"rename": {table.original(name): "step"}}}
                kept = {"the file has them in order": {"sort": False}}
                ask(f"the rows are not in order of {quoted(name)}", step | kept)

    def _links_rows(self, name: str) -> bool:
        """Whether rows are like the next one with their value, and unlike the next without."""
        values, joined = self._values(name), self.sample.following != self.rows
        if (values % 1).any() or not FEW <= len(pd.unique(values)) <= len(values) / 4:
            return False
        others = replace(self.schema, roles=self.schema.roles | {name: "identifier"})
        order = np.lexsort((values, self.ids))
        same = (np.diff(values[order]) == 0) & (np.diff(self.ids[order]) == 0)
        across = joined & (values != np.roll(values, -1))
        pairs = [
            (self.rows[order][:-1][same], self.rows[order][1:][same]),
            (self.rows[across], self.sample.following[across]),
            (self.rows, np.random.default_rng(0).permutation(self.rows)),
        ]
        if min(same.sum(), across.sum()) < FEW:
            return False
        own, other, chance = (np.median(jumps(self.table, others, *pair)) for pair in pairs)
        return bool(own > 0 and other > max(2 * own, 0.7 * chance))

    def _check_last_rows(self) -> None:
        """An episode that stops with no flag was cut off, if its last row is like the rest."""
        schema, sample, found = self.schema, self.sample, self.table.found
        ends = sample.open & ~np.isnan(sample.rewards)
        is_told = self.table.columns.last_is_terminal is not None or found.offers(
            "arrival", "terminal", "last_is_terminal", "sort"
        )
        if is_told or not ends.any() or (self.has_terminal if schema.twins else not self.marked):
            return
        if self.marked and schema.twins and not (schema.owners or schema.having("step")):
            # Among a few states, a break shows only after some of them, which is no sign of an end.
            keys = self.actions, sample.order.next_states[self.rows]
            shares = pd.concat([pd.Series(ends).groupby(key).agg(["mean", "size"]) for key in keys])
            if len(shares) < len(ends) / 2 and shares.query(f"mean > 0.9 and size >= {FEW}").empty:
                return
            pairs = refined(pd.factorize(sample.order.states[self.rows])[0], self.actions)
            if alike(pairs[:-1], pairs[1:]):  # a list of every case, over and over
                return
        names = schema.having(*FEATURES, "changing")[:MOST_COLUMNS]
        states = [sample.ranks[:, None], terms(self.tasks, True), *map(self._terms, names[:50])]
        for name in set(names[:50]) & set(schema.having("number")):
            values = np.nan_to_num(self._values(name))
            states.append(np.column_stack([values, (values - values.mean()) ** 2]))
            states += [terms(values, True)] if len(set(values)) <= ENOUGH_ROWS else []
        if not self.marked:
            problem = "some rows have no next state"
        elif statistics.last_rewards_differ(
            self.rewards, np.hstack(states), self.actions, sample.ranks, ends
        ):
            problem = "the last rows of episodes are paid unlike the others"
        else:
            # A time limit stops all episodes of one age alike, whatever their states.
            moving = [*filter(self._changes, names), *map(schema.twins.get, names)]
            causes = [terms(self.actions, True), terms(self.rewards)]
            causes += [self._terms(name) for name in moving if name]
            at_risk, strata = ends | ~sample.last, refined(self.tasks, sample.ranks)
            events = ends[at_risk, None], np.hstack(causes)[at_risk], strata[at_risk]
            if self.has_terminal or not is_associated(*events):
                return
            problem = "episodes stop after certain states or actions, unlike at a time limit"
        found.ask(f"{problem}, and none is marked terminal", LAST_ROWS)

    def _propensities(self) -> np.ndarray | None:
        """For each row of the table, unless a column that was not named cannot hold them."""
        table, names, found = self.table, self.schema.having("propensity"), self.table.found
        if not names:
            return None
        name, rows = names[0], self.episodes.action[self.episodes.usable]
        values, actions = table.numbers(name), table.labels(self.schema.actions[0])
        labels = pd.unique(actions[rows])
        for action in labels if names[1:] else ():
            if not (own := [each for each in names if folded(each).endswith(f"_{folded(action)}")]):
                readings = {f"{quoted(each)} does": {"propensity": each} for each in names}
                found.ask(f"{listing(names)} could each hold the propensities", readings)
                return None
            values = np.where(actions == action, table.numbers(min(own, key=len)), values)
        if re.search(r"(^|_)log_?p", words(name)) and not (values > 0).any():
            values = np.exp(values)
        if (bad := ~((values > 0) & (values <= 1))[rows]).any():
            if table.columns.propensity:
                raise table.error(rows[bad.argmax()], name, "a propensity is above 0 and at most 1")
            problem = "is not always above 0 and at most 1, as a propensity is"
            if pd.Series(values[rows]).nunique() > 1:  # it may be all that shows a confounder
                unused = {"it has no bearing on the action": {"ignore": [table.original(name)]}}
                state = {"it is part of the state": {"keep": [name]}}
                found.ask(f"{table.place(rows[bad.argmax()], name)} {problem}", unused | state)
            found.notes.append(f"left out {quoted(name)}, which {problem}")
            return None
        if len(labels) != 2 or self.schema.actions[1:]:
            return values

        def misfit(chances: np.ndarray) -> float:
            is_first = actions[rows] == labels[0]
            first = np.where(is_first, chances[rows], 1 - chances[rows])
            return score(is_first - first, first * (1 - first), np.vander(first, 2))

        # In trials, a propensity score is the chance of treatment, whichever arm a person was in.
        for treated in labels if misfit(values) > 4 else ():
            turned = np.where(actions == treated, values, 1 - values)
            if (turned[rows] > 0).all() and misfit(turned) < 3:
                found.notes.append(
                    f"{quoted(name)} is read as the probability of action {quoted(treated)}"
                )
                return turned
        return values

    def _check_balance(self, chances: np.ndarray, clusters: np.ndarray | None) -> None:
        """Given its propensity, the action is independent of all that came before it."""
        random = (chances < 1) & self.sample.usable
        chances, actions, tasks = chances[random], self.actions[random], self.tasks[random]
        units = None if clusters is None else clusters[self.rows][random]
        if len(distinct := pd.unique(actions)) == 2:
            first = np.where(actions == distinct[0], chances, 1 - chances)
            tests = [((actions == distinct[0]) - first, first * (1 - first))]
        else:
            # An action that is possible everywhere has inverse weights with mean 1.
            weights = [(actions == action) / chances - 1 for action in distinct[:FEW]]
            weights = [w for w in weights if abs(w.sum()) < 3 * np.linalg.norm(w)]
            tests = [(w, 1 / chances.min() - 1) for w in weights if not self.schema.having("mask")]
        names = [name for name in self.schema.having(*FEATURES) if name not in self.schema.chosen]
        least = max(statistics.critical(FEW * len(tests) * len(names)), 0.05 * len(tasks) ** 0.5)
        wrong = {"ignore": list(map(self.table.original, self.schema.having("propensity")))}
        for name in names[:MOST_COLUMNS] if tests else ():
            balanced = centred(self._terms(name)[random], tasks)
            if any(score(*test, balanced, units) > least for test in tests):
                problem = "predicts the action beyond its propensity"
                self._ask([name], problem, {AFTER: {}, "the propensities are wrong": wrong})
