"""The loop styles. They differ in when a strip is loaded, and in what order."""

from perfmodel.kernels.block_mmad.arguments import LoopStyle
from perfmodel.kernels.block_mmad.feed import Feed, Feeds
from perfmodel.kernels.block_mmad.main_loop import MainLoop


class Pingpong(MainLoop):
    """CATLASS's: the next strip is loaded before this strip's steps."""

    def run(self) -> None:
        for step in range(len(self.steps)):
            self.load(step)
            self.load_ahead(step)
            self.multiply(step)

    def load_order(self, feeds: Feeds) -> list[list[Feed]]:
        return [feeds.a, feeds.b]


class Plain(MainLoop):
    """A strip is loaded when it is needed."""

    scale_slots = 2

    def run(self) -> None:
        for step in range(len(self.steps)):
            self.load(step)
            if self.policy.preload:
                self.load_ahead(step)
            self.multiply(step)

    def load_order(self, feeds: Feeds) -> list[list[Feed]]:
        return [feeds.scales, feeds.data]


class Refill(MainLoop):
    """A strip is loaded as soon as a slot is free."""

    scale_slots = 2
    banks = (0, 1)
    rewinds = True

    def run(self) -> None:
        data, scales = self.feeds.data, self.feeds.scales
        groups = [data, scales] if scales else [data[::-1]]  # plain types refill B before A
        for step in range(len(self.steps)):
            self.load(step)
            self.multiply(step)
            for group in groups:
                while room := [feed for feed in group if feed.has_room]:
                    self.issue(room)

    def load_order(self, feeds: Feeds) -> list[list[Feed]]:
        return [feeds.data, feeds.scales]


LOOPS: dict[LoopStyle, type[MainLoop]] = {"pingpong": Pingpong, "plain": Plain, "refill": Refill}
