"""A worker's plugins: the present version of each, the older ones that it keeps, and a warm
process for each version in use."""

import logging
import shutil
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tsgd_sweep import SweepError
from tsgd_sweep.contract.protocol import Claim, Plugin
from tsgd_sweep.contract.schemas import Code, exact_offer
from tsgd_workers.messages import Load, Source, Train
from tsgd_workers.plugins import versions
from tsgd_workers.plugins.versions import Version
from tsgd_workers.processes.handles import Died, Process, Root

MOST_IDLE_TEMPLATES = 4  # Of older versions. Each holds what its plugin loaded.
# torch.cuda.is_available() then does not start CUDA, so a plugin that asks can still be forked.
PLUGIN_ENV = {"PYTORCH_NVML_BASED_CUDA_CHECK": "1"}

log = logging.getLogger(__name__)


class VersionGone(SweepError):
    """A version can no longer be loaded as it was."""


@dataclass(frozen=True)
class Offer:
    """What the service needs to know of the library."""

    plugins: list[Plugin] = field(default_factory=list)
    kept: dict[str, list[str]] = field(default_factory=dict)  # Each offer's exact forms.


@dataclass
class _Template:
    """The process that has imported one version, from which its runs are forked."""

    process: Process | None = None
    obstacle: str | None = None  # Why it cannot be forked. None until the process has said.
    runs: list[Process] = field(default_factory=list)
    used_at: float = 0
    lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def is_warm(self) -> bool:
        return bool(self.process and self.process.alive and not self.obstacle)


class Library:
    def __init__(
        self, sources: Sequence[Source], home: Path, root: Root, env: Mapping[str, str]
    ) -> None:
        """Raises if a plugin cannot be loaded, unless a sweep may need an earlier version of it."""
        self.sources = sources
        self._home, self._root, self._env = home, root, {**env, **PLUGIN_ENV}
        self._present: dict[Source, Version] = {}  # Without those that cannot be loaded now.
        self._plugins: dict[Source, Plugin] = {}
        self._kept: dict[str, tuple[Source, Version]] = {}  # By hash.
        self._templates: dict[str, _Template] = {}
        self._looking = threading.Lock()
        self._looked_at = 0.0
        self.offer = Offer()
        self.look()
        for plugin in self._plugins.values():
            if plugin.problem and not plugin.offers:
                raise SweepError(plugin.problem)

    def look(self) -> None:
        """Load each plugin whose files have changed."""
        asked_at = time.monotonic()
        with self._looking:
            if self._looked_at > asked_at:  # Another device's worker has just done it.
                return
            self._looked_at = time.monotonic()
            defined_in: dict[str, str] = {}
            self._plugins = {source: self._look_at(source, defined_in) for source in self.sources}
            self._list_kept()

    def trainer(self, claim: Claim, device: str, env: Mapping[str, str]) -> tuple[Process, str]:
        """A new process for this one run; and, if it has to import the plugin itself, why.
        With two plugins, it is forked from the first one's process and imports the second."""
        first, *others = claim.code
        source, version, folder = self._find(first)
        loads = (load := Load(source, folder), *(self._beside(version, code) for code in others))
        task, env = Train(device, loads), {**env, **PLUGIN_ENV}
        with (template := self._templates.setdefault(version.hash, _Template())).lock:
            template.used_at = time.monotonic()
            if not template.is_warm:
                self._check_files(first)
            if not template.is_warm and not template.obstacle:
                template.process, template.obstacle = self._root.fork(load, self._env), None
                template.process.answer()
            assert template.process is not None
            if template.obstacle is None:
                template.obstacle = template.process.answer()
            if template.obstacle:
                return self._root.fork(task, env, has_output=True), template.obstacle
            run = Process(template.process.connections[0], task, env, has_output=True)
            template.runs = [run, *(each for each in template.runs if each.alive)]
        self.rest(keep=MOST_IDLE_TEMPLATES)
        return run, ""

    def later_imports(self, claim: Claim) -> dict[str, str]:
        """The digests of the modules that this sweep's runs here imported by a computed name."""
        _, version, folder = self._find(claim.code[0])
        digests = versions.digests_in(folder / versions.LATER / claim.imports_key)
        return versions.by_name(digests, version.root)

    def rest(self, keep: int = 0) -> None:
        """End the idle templates of older versions, but for the `keep` most recently used."""
        present = {version.hash for version in list(self._present.values())}
        older = [each for key, each in list(self._templates.items()) if key not in present]
        warm = sorted((each for each in older if each.is_warm), key=lambda each: -each.used_at)
        for template in warm[keep:]:
            if template.lock.acquire(blocking=False):
                if template.process and not any(run.alive for run in template.runs):
                    template.process.kill()
                template.lock.release()

    def _beside(self, first: Version, code: Code) -> Load:
        self._check_files(code)
        source, version, folder = self._find(code)
        for path, digest in version.modules.items():
            if first.modules.get(path, digest) != digest:
                raise SweepError(
                    f"The model's plugin and the optimizer's both import {path}, and this sweep "
                    "has another version of it for each. Submit a new sweep."
                )
        return Load(source, folder)

    def _check_files(self, code: Code) -> None:
        _, version, folder = self._find(code)
        if not version.can_be_loaded_from(folder):
            with self._looking:
                self._list_kept(without=version.hash)
            raise VersionGone(f"The files of {code} have changed or been removed.")

    def _find(self, code: Code) -> tuple[Source, Version, Path]:
        if code.hash not in self._kept:
            raise VersionGone(f"This worker does not have {code}.")
        source, version = self._kept[code.hash]
        return source, version, source.folder(self._home) / version.hash

    def _look_at(self, source: Source, defined_in: dict[str, str]) -> Plugin:
        """`defined_in` has the offers of the plugins before it, and gets this one's."""
        try:
            if not ((version := self._present.get(source)) and version.is_on_disk()):
                self._present[source] = version = self._load_present(source)
            for offer, file in version.defined_in.items():
                if defined_in.get(offer, file) != file:
                    raise SweepError(
                        f"{source.place}: {defined_in[offer]} has {offer} already. Rename it."
                    )
        except (SweepError, OSError) as error:
            self._present.pop(source, None)
            last = versions.stored_in(source.folder(self._home))[:1]
            offers = [
                offer for each in last for offer in each.defined_in if offer not in defined_in
            ]
            if offers:  # Otherwise the worker is starting, and stops with this error.
                log.error("%s", error)
            return Plugin(offers=offers, saved_at=time.time(), problem=str(error))
        own = [offer for offer in version.defined_in if offer not in defined_in]
        defined_in |= version.defined_in
        code = {"code": Code(file=source.name, hash=version.hash, commit=version.commit())}
        return Plugin(
            offers=own,
            saved_at=version.saved_at(),
            workloads=[w.model_copy(update=code) for w in version.workloads if w.offer in own],
            parts=[p.model_copy(update=code) for p in version.parts if p.offer in own],
        )

    def _load_present(self, source: Source) -> Version:
        (self._home / "code").mkdir(mode=0o700, parents=True, exist_ok=True)
        (parent := source.folder(self._home)).mkdir(exist_ok=True)
        draft = Path(tempfile.mkdtemp(prefix="draft-", dir=parent))
        process = self._root.fork(Load(source, draft, is_draft=True), self._env)
        try:
            while not process.connections[0].poll(1):
                if versions.is_outdated(draft):  # That is how an import that hangs gets fixed.
                    process.kill()
                    return self._load_present(source)
            version: Version = process.answer()
        except Died as error:
            raise SweepError(f"{source.place}: {error}") from None
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        log.info("Loaded %s, version %s.", source.name, version.hash)
        with (template := self._templates.setdefault(version.hash, _Template())).lock:
            if template.is_warm:  # An edit was undone, and runs may be using that process.
                process.kill()
            else:
                template.process, template.obstacle = process, None
            template.used_at = time.monotonic()
        self.rest(keep=MOST_IDLE_TEMPLATES)
        return version

    def _list_kept(self, without: str = "") -> None:
        self._kept = self._kept | {
            version.hash: (source, version)
            for source in self.sources
            for version in versions.stored_in(source.folder(self._home))
        }
        kept: dict[str, list[str]] = {}
        for key, (_, version) in self._kept.items():
            is_warm = key in self._templates and self._templates[key].is_warm
            if key != without and (is_warm or version.inputs_are_unchanged()):
                for offer in version.defined_in:
                    kept.setdefault(offer, []).append(exact_offer(offer, key))
        self.offer = Offer([*self._plugins.values()], kept)
