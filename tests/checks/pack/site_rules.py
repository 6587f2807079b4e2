"""A pack that uses only Sceneproof's public names."""

from sceneproof import Check, Length, Measurement, PairCheck, Subject


class Headroom(Check):
    """No point of a subject ever rises above `max`."""

    kind, unit, continuous = "headroom", "m", True
    example = "select: /World/Crane, max: 4 m"

    max: Length
    """The height of the ceiling."""

    def sentence(self) -> str:
        return f"{self.select} stays below {self.max:g} m"

    def measure(self, subject: Subject) -> Measurement:
        top = subject.box()[1, subject.up_axis]
        return Measurement(top <= self.max, top, f"reaches {top:.2f} m", margin=self.max - top)


class FireGap(PairCheck):
    """Each subject keeps at least its own height away from every target."""

    kind, unit = "fire_gap", "m"
    example = "select: /World/Stack_*, target: /World/Heater_*"

    def sentence(self) -> str:
        return f"{self.select} keeps its own height away from {self.target}"

    def measure_pair(self, subject: Subject, target: Subject) -> Measurement:
        low, high = subject.box()[:, subject.up_axis]
        gap, wanted = subject.distance_to(target), high - low
        message = f"is {gap:.2f} m from {target.path}; move it {wanted - gap:.2f} m away"
        return Measurement(gap >= wanted, gap, message, badness=wanted - gap)


class KeepsAway(PairCheck):
    """Each subject never comes within `min` of a target."""

    kind, unit, continuous = "keeps_away", "m", True
    example = "select: /World/Arm, target: /World/Fence, min: 50 mm"

    min: Length
    """The least distance."""

    def sentence(self) -> str:
        return f"{self.select} keeps {self.min:g} m from {self.target}"

    def measure_pair(self, subject: Subject, target: Subject) -> Measurement:
        gap = subject.distance_to(target)
        return Measurement(gap >= self.min, gap, badness=-gap, margin=gap - self.min)


class InReach(PairCheck):
    """Some target is always within `max` of each subject."""

    kind, unit, continuous, needs_some = "in_reach", "m", True, True
    example = "select: /World/Cart, target: /World/Beacon_*, max: 3 m"

    max: Length
    """The greatest distance."""

    def sentence(self) -> str:
        return f"{self.select} is within {self.max:g} m of one of {self.target}"

    def measure_pair(self, subject: Subject, target: Subject) -> Measurement:
        gap = subject.distance_to(target)
        return Measurement(gap <= self.max, gap, margin=self.max - gap)


class Embedded(PairCheck):
    """Each subject is sunk at least `min` into every target."""

    kind, unit = "embedded", "m"
    example = "select: /World/Post, target: /World/Footing, min: 0.2"

    min: Length
    """The least depth."""

    def sentence(self) -> str:
        return f"{self.select} is sunk {self.min:g} m into {self.target}"

    def measure_pair(self, subject: Subject, target: Subject) -> Measurement:
        depth = subject.overlap_with(target)
        return Measurement(depth >= self.min, depth, badness=-depth)


class SampledHeadroom(Headroom):
    """As `headroom`, but it gives no margin."""

    kind = "sampled_headroom"

    def measure(self, subject: Subject) -> Measurement:
        return Measurement(super().measure(subject).holds)


class Unfinished(PairCheck):
    """It has the wrong one of the two methods."""

    kind = "unfinished"

    def sentence(self) -> str:
        return "It holds"

    def measure(self, subject: Subject) -> Measurement:
        return Measurement(True)
