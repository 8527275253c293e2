"""The driver of a crawl on Ray. It hands out inputs, one a call, and it alone writes records."""

import asyncio
import logging
import math
import os
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from crawler.cluster.actor import CrawlActor, Result
from crawler.cluster.connection import connected_to_ray
from crawler.fetch.site import start_record
from crawler.run.crawl_run import CrawlRun, RunOptions
from extraction.errors import SitetagsError
from extraction.identity import parse_site
from extraction.options import TagOptions

logger = logging.getLogger(__name__)

_CPUS_PER_WORKER = 8  # One reactor feeds about this many taggers.
_MOST_CALLS = 20_000  # For each worker. Sites that wait for a busy address count too.
_SUSPECTS_SPLIT = 4
_DEATHS_ALONE = 2  # One could be bad luck, such as a lost node.
_SECONDS_BETWEEN_LOOKS = 1
_SECONDS_BEFORE_WARNING = 60
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")


class Worker(NamedTuple):
    actor: Any
    node: str


class Suspects(NamedTuple):
    """Inputs that were in flight when a worker died. They run with no others, until the one to blame is alone."""

    inputs: list[str]
    deaths_alone: int = 0


def shares(cpus: float, gpus: float, most_cpus: int) -> Iterator[tuple[int, float]]:
    """The CPUs and GPUs of each worker on a node."""
    count = min(max(math.ceil(int(cpus) / most_cpus), int(gpus)), int(cpus))
    for index in range(count):
        yield (int(cpus) + index) // count, 1 / math.ceil(count / gpus) if gpus >= 1 else 0


def _with_absolute_paths(options: TagOptions) -> TagOptions:
    values = {declared.name: getattr(options, declared.name) for declared in fields(options)}
    if Path(options.model).is_dir():
        values["model"] = Path(options.model)
    return replace(options, **{name: value.absolute() for name, value in values.items() if isinstance(value, Path)})  # type: ignore[arg-type]


async def _living_nodes() -> dict[str, dict[str, float]]:
    """The resources of each, by its id."""
    import ray

    try:
        return {node["NodeID"]: node["Resources"] for node in await asyncio.to_thread(ray.nodes) if node["Alive"]}
    except ray.exceptions.RayError:
        raise SitetagsError("The Ray cluster is gone. Run the same command again to continue.") from None


class Cluster:
    """Keeps workers on every node of a Ray cluster, including nodes that join later."""

    fingerprint: str

    def __init__(self, options: RunOptions, address: str) -> None:
        self._options = options
        self._address = address
        self._nodes: set[str] = set()
        self._new_workers: list[Worker] = []
        self._suspects: deque[Suspects] = deque()
        self._inputs: asyncio.Queue[str] = asyncio.Queue(options.crawl.concurrency)
        self._unfinished = 0
        self._serving = 0

    def __enter__(self) -> Self:
        with ExitStack() as closing:
            closing.enter_context(connected_to_ray(self._address))
            self._runner = closing.enter_context(asyncio.Runner())
            self.fingerprint = self._runner.run(self._first_fingerprint())
            self._closing = closing.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def crawl(self, run: "CrawlRun[Cluster]") -> None:
        self._run = run
        try:
            self._runner.run(self._crawl())
        except ExceptionGroup as group:
            error: BaseException = group
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            raise error from None

    async def _add_workers(self) -> None:
        """Each is tied to its node. One that waited for a new node would make an autoscaler add nodes without end."""
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        tag = _with_absolute_paths(self._options.tag)
        environment = {name: value for name, value in os.environ.items() if name.lower() in _PROXY_VARIABLES}
        if self._address == "local":  # It runs in a scratch home, but the models and browsers are in the user's.
            environment["HOME"] = str(Path.home())
        for node, has in (await _living_nodes()).items():
            if node in self._nodes:
                continue
            self._nodes.add(node)
            gpus = has.get("GPU", 0) if tag.device != "cpu" and tag.method != "fast" else 0
            for cpus, gpu in shares(has.get("CPU", 0), gpus, tag.workers or _CPUS_PER_WORKER):
                kind = ray.remote(CrawlActor).options(
                    num_cpus=cpus,
                    num_gpus=gpu,
                    max_restarts=-1,
                    max_concurrency=2 * _MOST_CALLS,
                    scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False),
                )
                own = replace(tag, workers=0 if tag.workers == 0 else cpus)
                actor = kind.remote(self._options.crawl, own, bool(self._options.store.save_pages), environment)
                self._new_workers.append(Worker(actor, node))

    async def _ready(self, worker: Worker) -> str | None:
        """The fingerprint of a worker that is starting, or that Ray is restarting. None if its node is gone."""
        from ray.exceptions import ActorUnavailableError, RayError

        while True:
            try:
                answer: str | SitetagsError = await worker.actor.fingerprint.remote()
            except ActorUnavailableError:
                await asyncio.sleep(_SECONDS_BETWEEN_LOOKS / 5)
            except RayError as error:  # It won't be restarted: the cause is in the last line.
                if worker.node not in await _living_nodes():
                    return None
                cause = str(error).strip().splitlines()[-1]
                raise SitetagsError(f"A Ray worker can't start; is sitetags installed on each node? {cause}") from None
            else:
                if isinstance(answer, SitetagsError):
                    raise answer
                return answer

    async def _first_fingerprint(self) -> str:
        starting: list[asyncio.Task[str | None]] = []
        looks = 0
        try:
            while not (found := next(filter(None, (task.result() for task in starting if task.done())), None)):
                await self._add_workers()
                starting += [asyncio.create_task(self._ready(each)) for each in self._new_workers[len(starting) :]]
                pause = asyncio.create_task(asyncio.sleep(_SECONDS_BETWEEN_LOOKS))
                await asyncio.wait(
                    [pause, *(task for task in starting if not task.done())], return_when="FIRST_COMPLETED"
                )
                looks += 1
                self._warn_if_long(looks)
            return found
        finally:
            for task in starting:
                task.cancel()
            await asyncio.gather(*starting, return_exceptions=True)

    def _warn_if_long(self, looks: int) -> None:
        if looks * _SECONDS_BETWEEN_LOOKS == _SECONDS_BEFORE_WARNING:
            logger.warning("Waiting for a Ray worker. If other jobs hold some CPUs, ask for fewer with --workers.")

    async def _crawl(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            feeding, serving = tasks.create_task(self._feed()), []
            looks = 0
            while not feeding.done():
                await self._add_workers()
                serving += [tasks.create_task(self._serve(worker)) for worker in self._new_workers]
                self._new_workers = []
                await asyncio.wait([feeding], timeout=_SECONDS_BETWEEN_LOOKS)
                looks = 0 if self._serving else looks + 1
                self._warn_if_long(looks)
            for task in serving:
                task.cancel()

    async def _feed(self) -> None:
        """Ends when every input has its record."""
        damage = None
        try:
            async for text in self._run.inputs():
                self._unfinished += 1
                await self._inputs.put(text)
        except SitetagsError as error:  # The sites before it in the list get their records.
            damage = error
        while self._unfinished:
            await asyncio.sleep(0.05)
        if damage:
            raise damage

    async def _serve(self, worker: Worker) -> None:
        actor = worker.actor
        while fingerprint := await self._ready(worker):
            if fingerprint != self.fingerprint:
                raise SitetagsError("The nodes' models or files differ; install the same sitetags and files on each.")
            self._serving += 1
            lost: list[str] = []
            suspects = self._suspects.popleft() if self._suspects else None
            if suspects:
                await asyncio.gather(*(self._visit(actor, text, lost) for text in suspects.inputs))
            else:
                await self._stream(actor, lost)
            self._serving -= 1
            if lost:
                self._requeue(lost, suspects)

    async def _stream(self, actor: Any, lost: list[str]) -> None:
        """Keep the worker full, until it dies or suspects are waiting for an empty one."""
        from ray.exceptions import RayError

        room = asyncio.Semaphore(_MOST_CALLS)
        async with asyncio.TaskGroup() as calls:
            with suppress(RayError):
                while not (lost or self._suspects):
                    for text in await self._next_inputs():
                        await room.acquire()
                        calls.create_task(self._visit(actor, text, lost)).add_done_callback(lambda _: room.release())
                    await asyncio.sleep(0)  # Those calls go first.
                    await actor.wants_more.remote()

    async def _next_inputs(self) -> list[str]:
        with suppress(TimeoutError):
            async with asyncio.timeout(_SECONDS_BETWEEN_LOOKS / 5):
                return [await self._inputs.get(), *(self._inputs.get_nowait() for _ in range(self._inputs.qsize()))]
        return []

    async def _visit(self, actor: Any, text: str, lost: list[str]) -> None:
        from ray.exceptions import RayError

        result: Result | SitetagsError | None = None
        with suppress(RayError):
            result = await actor.visit.remote(text)
        if result is None:
            lost.append(text)
        elif isinstance(result, SitetagsError):
            raise result
        else:
            self._run.notes.update(result.notes)
            self._run.save(result.document, result.record)
            self._unfinished -= 1

    def _requeue(self, lost: list[str], suspects: Suspects | None) -> None:
        deaths = suspects.deaths_alone + 1 if suspects and len(suspects.inputs) == 1 else 0
        if deaths < _DEATHS_ALONE:
            parts = (lost[start::_SUSPECTS_SPLIT] for start in range(_SUSPECTS_SPLIT))
            self._suspects.extend(Suspects(part, deaths) for part in parts if part)
            return
        known = {"status": "failed", "method": self._options.tag.method, "tagger": self.fingerprint}
        record = start_record(parse_site(lost[0]), detail="The site kept killing its worker.", **known)
        self._run.save(None, record)
        self._unfinished -= 1
