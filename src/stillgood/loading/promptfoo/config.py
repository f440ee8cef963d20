"""A whole config: which tests go with which prompt and provider."""

from stillgood.checks.promptfoo.variables import PROVIDER_OUTPUT
from stillgood.core.errors import SuiteError, Where
from stillgood.loading.promptfoo.cases.tests import OPTIONS, Test, read_default, read_tests
from stillgood.loading.promptfoo.filters import chosen_prompts, chosen_providers
from stillgood.loading.promptfoo.nodes import Node
from stillgood.loading.promptfoo.numbering import keep_numbers
from stillgood.loading.promptfoo.pairs import Pair, Shared, name_pairs
from stillgood.loading.promptfoo.prompts import PromptSource, read_prompts
from stillgood.loading.promptfoo.providers import (
    Provider,
    given_outputs,
    read_provider,
)
from stillgood.loading.promptfoo.reading import DATA_SUFFIXES, Reading
from stillgood.loading.promptfoo.settings import RunSettings, read_env, read_settings
from stillgood.store.files import Folder
from stillgood.text.privacy import keys
from stillgood.text.strings import fingerprint


class Config:
    """Making one raises `SuiteError` with all that is faulty or unsupported. No provider's code is loaded."""

    def __init__(self, folder: Folder, name: str) -> None:
        self.path, self.reading = folder.path / name, Reading(folder)
        reading, where = self.reading, Where(self.reading.place_of(name).file)
        if not name.lower().endswith(DATA_SUFFIXES):
            raise SuiteError("a config that is a program is not supported. Save it as YAML or JSON.", where)
        top = reading.read(name)
        top.entries("a config")
        self.settings = RunSettings()
        with reading.at(top):
            reading.env = read_env(top, reading)
            keys.add_credentials(reading.env.items())
            self.settings = read_settings(top, reading)
        self._prompts = read_prompts(top.get("prompts"), reading)
        keep_numbers(self._prompts, self.path)
        self._by_id: dict[int, list[Provider]] = {}
        listed = top.get("providers" if "providers" in (top.value or ()) else "targets")
        self.providers = [one for node in reading.opened(listed) for one in self._provider(node)]
        if not listed.value:
            reading.refuse("the config has no `providers`, so nothing would be tested. Add one.", top.where)
        self.default = self._read_default(top)
        tests = read_tests(top, self.default, reading)
        has_assertions = any(test.can_fail for test in tests)
        self._shared = Shared(self.path, reading, self.settings, self.default, has_assertions)
        self._pairs: dict[tuple[int, int, str], Pair] = {}
        for test in tests:
            with reading.at(Node(None, test.where)):
                self._assign(test)
        self.pairs = self._shared.pairs = [
            self._pairs[key] for key in sorted(self._pairs, key=lambda key: key[0])
        ]
        self._read_tests(tests)
        self._shared.notes = [*reading.finish(where), *self.settings.notes]
        if not tests:
            raise SuiteError(
                "there is no test, so nothing could fail, and promptfoo would pass. Add one.", where
            )
        name_pairs(self.pairs)

    def _provider(self, node: Node) -> list[Provider]:
        """Empty for one that is faulty. Tests that name the same one share it."""
        if (key := int(fingerprint(node.data), 16)) not in self._by_id:
            self._by_id[key] = []
            with self.reading.at(node):
                self._by_id[key] = [read_provider(node, self.reading)]
        return self._by_id[key]

    def _read_default(self, top: Node) -> Test:
        default = read_default(top.get("defaultTest"), self.reading)
        judge = self.settings.grader or default.options.get("provider") or default.keys.get("provider")
        default.options = default.options | ({"provider": judge} if judge else {})
        return default

    def _assign(self, test: Test) -> None:
        """Give a test to each pair that is to run it."""
        providers = chosen_providers(self.providers, test.key("providers"))
        if PROVIDER_OUTPUT in test.vars:
            providers = self._by_id.setdefault(0, [given_outputs(Node(None, test.where))])
        elif "provider" in test.keys:
            providers = [
                one for node in self.reading.opened(test.key("provider")) for one in self._provider(node)
            ]
        overrides = {name: one.data for name, one in test.options.items() if name not in OPTIONS}
        own = sorted(name for name in overrides if test.options[name] is not self.default.options.get(name))
        prompts, is_run = chosen_prompts(self._prompts, test.key("prompts")), not providers
        for provider in providers:
            for prompt in chosen_prompts(self._prompts, provider.written.get("prompts")):
                if prompt in prompts:
                    settings = overrides if provider.spec else {}
                    key = self._prompts.index(prompt), id(provider), fingerprint(settings)
                    if key not in self._pairs:
                        varied = provider.with_config(prompt.config | settings, self.reading)
                        self._pairs[key] = Pair(self._shared, prompt, varied, own if provider.spec else [])
                    self._pairs[key].tests.append(test)
                    is_run = True
        if not any(provider.spec or provider.runs_code for provider in providers):
            for name in overrides:
                self.reading.unused(name, test.options[name].where)
        if prompts and not is_run:
            raise SuiteError("no provider takes this test's `prompts`, so promptfoo would skip it.")

    def _read_tests(self, tests: list[Test]) -> None:
        for pair in self.pairs:
            pair.read_tests(has_rivals=len(self.pairs) > 1)
        if not self.pairs:  # Their faults are told with those of the providers.
            nothing = Node(None, self.default.where)
            prompt = self._prompts[0] if len(self._prompts) == 1 else PromptSource("", "", nothing.where)
            Pair(self._shared, prompt, given_outputs(nothing), [], tests).read_tests(has_rivals=True)
