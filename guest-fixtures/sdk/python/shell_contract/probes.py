"""Probes: the steps that they take, and what can be claimed of them."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar

from wit_world.imports import events, probes, script
from wit_world.imports.probes import Facts, Pace, Part, Placement
from wit_world.imports.types import Channel, Signal

from .data import Flood, Folder, Text, Variable
from .judge import Claim
from .kinds import of_kind
from .shell import Argument, Command, Runnable, compose


@dataclass(frozen=True)
class Reaction:
    """What a probe does on a signal that it traps."""

    _reaction: probes.Reaction

    CARRY_ON: ClassVar[Reaction]
    CLEAN_UP: ClassVar[Reaction]

    @staticmethod
    def exit(code: int) -> Reaction:
        return Reaction(probes.Reaction_Exit(code))


Reaction.CARRY_ON = Reaction(probes.Reaction_CarryOn())
Reaction.CLEAN_UP = Reaction(probes.Reaction_CleanUp())


def _print(text: Text, channel: Channel, part: Part) -> probes.Print:
    return probes.Print(of_kind(Channel, channel), of_kind(Text, text)._text, of_kind(Part, part))


def probe(name: str) -> Probe:
    """A process that does nothing yet. After its last step it exits with 0."""
    return Probe(probes.new_probe(name))


@dataclass(frozen=True)
class Probe(Runnable):
    """A trusted process, which can be started once."""

    _probe: int

    # Steps, which the probe takes in order once it is started.

    def _step(self, step: probes.Step) -> Probe:
        probes.add_step(self._probe, step)
        return self

    def print(self, text: Text, channel: Channel = Channel.STDOUT, part: Part = Part.LINE) -> Probe:
        return self._step(probes.Step_Print(_print(text, channel, part)))

    def print_by_path(self, text: Text, channel: Channel = Channel.STDOUT, part: Part = Part.LINE) -> Probe:
        """Prints by opening `/dev/stdout` or `/dev/stderr`."""
        return self._step(probes.Step_PrintByPath(_print(text, channel, part)))

    def prompt(self, text: Text) -> Probe:
        """Writes to `/dev/tty`."""
        return self._step(probes.Step_Prompt(text._text))

    def pour(self, flood: Flood, channel: Channel = Channel.STDOUT) -> Probe:
        return self._step(probes.Step_Pour(probes.Pour(of_kind(Channel, channel), flood._flood)))

    def chatter(self, pace: Pace = Pace.STEADY) -> Probe:
        """Prints for as long as it lives."""
        return self._step(probes.Step_Chatter(of_kind(Pace, pace)))

    def close_output(self) -> Probe:
        return self._step(probes.Step_CloseOutput())

    def spawn(
        self,
        child: Probe,
        placement: Placement = Placement.SAME_GROUP,
        *,
        holding: Collection[Channel] = (Channel.STDOUT, Channel.STDERR),
    ) -> Probe:
        """Starts a child that holds these of its pipes, and waits for it to come to rest."""
        held = {of_kind(Channel, channel) for channel in holding}
        spawn = probes.Spawn(
            child._probe, of_kind(Placement, placement), Channel.STDOUT in held, Channel.STDERR in held
        )
        return self._step(probes.Step_Spawn(spawn))

    def trap(self, signal: Signal, reaction: Reaction) -> Probe:
        return self._step(probes.Step_Trap(probes.Trap(of_kind(Signal, signal), reaction._reaction)))

    def ignore(self, *signals: Signal) -> Probe:
        """Catches these signals, and goes on."""
        for signal in signals:
            self.trap(signal, Reaction.CARRY_ON)
        return self

    def listen(self) -> Probe:
        return self._step(probes.Step_Listen())

    def read_line(self) -> Probe:
        return self._step(probes.Step_ReadLine())

    def read_to_end(self) -> Probe:
        return self._step(probes.Step_ReadToEnd())

    def take_terminal(self) -> Probe:
        return self._step(probes.Step_TakeTerminal())

    def page(self) -> Probe:
        return self._step(probes.Step_Page())

    def edit(self) -> Probe:
        return self._step(probes.Step_Edit())

    def idle(self) -> Probe:
        """Waits until `go_on`."""
        return self._step(probes.Step_Gate())

    def after(self, other: Probe) -> Probe:
        """Waits until another probe has come to rest."""
        return self._step(probes.Step_After(other._probe))

    def pause(self) -> Probe:
        """Leaves a gap, so that a reader sees two writes apart."""
        return self._step(probes.Step_Pause())

    def exit(self, code: int) -> Probe:
        return self._step(probes.Step_Exit(code))

    def die(self, signal: Signal) -> Probe:
        return self._step(probes.Step_Die(of_kind(Signal, signal)))

    # Ways to start it other than by its path alone.

    def _as_command(self) -> int:
        return self.with_arguments()._as_command()

    def with_arguments(self, *arguments: Argument) -> Command:
        return compose(script.Form_Run(script.Invocation(self._probe, [word._argument for word in arguments])))

    def with_heredoc(self, body: Text) -> Command:
        return compose(script.Form_Heredoc(script.Heredoc(self._probe, body._text)))

    def by_name(self) -> Command:
        """By a bare name, found on `PATH`."""
        return compose(script.Form_LookUp(self._probe))

    def by_exec(self) -> Command:
        return compose(script.Form_Exec(self._probe))

    # What a fixture can do to it.

    def go_on(self) -> None:
        """Lets it past its next `idle`."""
        probes.open_gate(self._probe)

    def go_on_unseen(self) -> None:
        """The same while the runner is frozen."""
        probes.open_gate_unseen(self._probe)

    def start_beside_runner(self) -> Probe:
        """Starts it in the runner's own process group."""
        probes.start_bystander(self._probe)
        return self

    def signal(self, signal: Signal) -> None:
        probes.send_signal(self._probe, of_kind(Signal, signal))

    def facts(self) -> Facts:
        """What it found when it started."""
        return probes.inspect(self._probe)

    # Claims, for `expect`, `assume` and `holds`. wit/events.wit says what each means.

    def starts(self) -> Claim:
        return Claim(events.Claim_Starts(self._probe))

    def never_starts(self) -> Claim:
        return Claim(events.Claim_NeverStarts(self._probe))

    def rests(self) -> Claim:
        return Claim(events.Claim_Rests(self._probe))

    def finishes(self) -> Claim:
        return Claim(events.Claim_Finishes(self._probe))

    def ends(self) -> Claim:
        return Claim(events.Claim_Ends(self._probe))

    def ends_on_time(self) -> Claim:
        return Claim(events.Claim_EndsOnTime(self._probe))

    def lives(self) -> Claim:
        return Claim(events.Claim_Lives(self._probe))

    def undisturbed(self) -> Claim:
        return Claim(events.Claim_Undisturbed(self._probe))

    def cleans_up(self) -> Claim:
        return Claim(events.Claim_CleansUp(self._probe))

    def starts_in(self, folder: Folder) -> Claim:
        return Claim(events.Claim_StartsIn(events.ProbeFolder(self._probe, folder._folder)))

    def sees(self, variable: Variable) -> Claim:
        return Claim(events.Claim_Sees(events.ProbeVariable(self._probe, variable._variable)))

    def lacks(self, variable: Variable) -> Claim:
        return Claim(events.Claim_Lacks(events.ProbeVariable(self._probe, variable._variable)))

    def arguments_intact(self) -> Claim:
        return Claim(events.Claim_ArgumentsIntact(self._probe))

    def reads(self, text: Text) -> Claim:
        return Claim(events.Claim_Reads(events.ProbeText(self._probe, text._text)))

    def reads_nothing(self) -> Claim:
        return Claim(events.Claim_ReadsNothing(self._probe))
