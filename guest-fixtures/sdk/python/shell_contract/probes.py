"""Probes: the steps that they take, and what can be claimed of them.

```python
server = probe("server").listen().idle()
stopped(Way.ANY_STOP, probe("parent").spawn(server).idle())
expect(server.ends())
```
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar

from wit_world.imports import events, findings, probes, script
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
    """Tells the host, and goes on."""
    CLEAN_UP: ClassVar[Reaction]
    """Takes a moment to clean up, then exits with 0."""

    @staticmethod
    def exit(code: int) -> Reaction:
        """Exits with this code."""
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
        """Prints the text, by default as a line on stdout."""
        return self._step(probes.Step_Print(_print(text, channel, part)))

    def print_by_path(self, text: Text, channel: Channel = Channel.STDOUT, part: Part = Part.LINE) -> Probe:
        """Prints by opening `/dev/stdout` or `/dev/stderr`."""
        return self._step(probes.Step_PrintByPath(_print(text, channel, part)))

    def prompt(self, text: Text) -> Probe:
        """Writes to `/dev/tty`."""
        return self._step(probes.Step_Prompt(text._text))

    def pour(self, flood: Flood, channel: Channel = Channel.STDOUT) -> Probe:
        """Prints a flood."""
        return self._step(probes.Step_Pour(probes.Pour(of_kind(Channel, channel), flood._flood)))

    def chatter(self, pace: Pace = Pace.STEADY) -> Probe:
        """Prints for as long as it lives."""
        return self._step(probes.Step_Chatter(of_kind(Pace, pace)))

    def close_output(self) -> Probe:
        """Closes its stdout and stderr."""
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
        """Catches a signal from here on, and reacts to it in this way."""
        return self._step(probes.Step_Trap(probes.Trap(of_kind(Signal, signal), reaction._reaction)))

    def ignore(self, *signals: Signal) -> Probe:
        """Catches these signals, and goes on."""
        for signal in signals:
            self.trap(signal, Reaction.CARRY_ON)
        return self

    def listen(self) -> Probe:
        """Serves on a loopback port that the host picks."""
        return self._step(probes.Step_Listen())

    def read_line(self) -> Probe:
        """Reads one line from stdin."""
        return self._step(probes.Step_ReadLine())

    def read_to_end(self) -> Probe:
        """Reads stdin until it ends."""
        return self._step(probes.Step_ReadToEnd())

    def take_terminal(self) -> Probe:
        """Makes its own group the terminal's foreground, as an interactive shell does."""
        return self._step(probes.Step_TakeTerminal())

    def page(self) -> Probe:
        """Waits for a key if git would start a pager here."""
        return self._step(probes.Step_Page())

    def edit(self) -> Probe:
        """Waits for a key if git would start an editor here."""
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
        """Exits with this code."""
        return self._step(probes.Step_Exit(code))

    def die(self, signal: Signal) -> Probe:
        """Ends itself with this signal."""
        return self._step(probes.Step_Die(of_kind(Signal, signal)))

    # Ways to start it other than by its path alone.

    def _as_command(self) -> int:
        return self.with_arguments()._as_command()

    def with_arguments(self, *arguments: Argument) -> Command:
        """A command that starts it with these arguments."""
        return compose(script.Form_Run(script.Invocation(self._probe, [word._argument for word in arguments])))

    def with_heredoc(self, body: Text) -> Command:
        """A command that starts it with this text in a here-document."""
        return compose(script.Form_Heredoc(script.Heredoc(self._probe, body._text)))

    def by_name(self) -> Command:
        """By a bare name, found on `PATH`."""
        return compose(script.Form_LookUp(self._probe))

    def by_exec(self) -> Command:
        """A command that replaces the shell with it."""
        return compose(script.Form_Exec(self._probe))

    # What a fixture can do to it.

    def go_on(self) -> None:
        """Lets it past its next `idle`."""
        probes.open_gate(self._probe)

    def go_on_unseen(self) -> None:
        """Lets it past its next idle step while the runner is frozen, so that output and exit arrive together."""
        probes.open_gate_unseen(self._probe)

    def start_beside_runner(self) -> Probe:
        """Starts it in the runner's own process group."""
        probes.start_bystander(self._probe)
        return self

    def signal(self, signal: Signal) -> None:
        """Sends it a signal."""
        probes.send_signal(self._probe, of_kind(Signal, signal))

    def facts(self) -> Facts:
        """What it found when it started."""
        return probes.inspect(self._probe)

    def shown_by(self, sign: str) -> Probe:
        """Says how a person can see what the next checks are about, for a repro. wit/findings.wit lists the signs."""
        findings.shown_by(sign, None, self._probe)
        return self

    # Claims, for `expect`, `assume` and `holds`.

    def starts(self) -> Claim:
        """The claim that it starts."""
        return Claim(events.Claim_Starts(self._probe))

    def never_starts(self) -> Claim:
        """The claim that it has not started by the time that its call returns."""
        return Claim(events.Claim_NeverStarts(self._probe))

    def rests(self) -> Claim:
        """The claim that it comes to rest, alive: in an idle step, or in one that blocks."""
        return Claim(events.Claim_Rests(self._probe))

    def finishes(self) -> Claim:
        """The claim that it gets through all its steps."""
        return Claim(events.Claim_Finishes(self._probe))

    def ends(self) -> Claim:
        """The claim that its process is gone, and its port free, soon after the runner has replied."""
        return Claim(events.Claim_Ends(self._probe))

    def ends_on_time(self) -> Claim:
        """The claim that it is gone soon after its call's deadline, whenever the reply comes."""
        return Claim(events.Claim_EndsOnTime(self._probe))

    def lives(self) -> Claim:
        """The claim that it still answers, on its port too if it has one."""
        return Claim(events.Claim_Lives(self._probe))

    def undisturbed(self) -> Claim:
        """The claim that it has caught no signal."""
        return Claim(events.Claim_Undisturbed(self._probe))

    def cleans_up(self) -> Claim:
        """The claim that it completes its clean-up after a signal."""
        return Claim(events.Claim_CleansUp(self._probe))

    def starts_in(self, folder: Folder) -> Claim:
        """The claim that it starts in this folder."""
        return Claim(events.Claim_StartsIn(events.ProbeFolder(self._probe, folder._folder)))

    def sees(self, variable: Variable) -> Claim:
        """The claim that it has this variable, with this value."""
        return Claim(events.Claim_Sees(events.ProbeVariable(self._probe, variable._variable)))

    def lacks(self, variable: Variable) -> Claim:
        """The claim that it does not have this variable."""
        return Claim(events.Claim_Lacks(events.ProbeVariable(self._probe, variable._variable)))

    def arguments_intact(self) -> Claim:
        """The claim that it got its arguments byte for byte."""
        return Claim(events.Claim_ArgumentsIntact(self._probe))

    def reads(self, text: Text) -> Claim:
        """The claim that it reads this text, and a line break, from stdin."""
        return Claim(events.Claim_Reads(events.ProbeText(self._probe, text._text)))

    def reads_nothing(self) -> Claim:
        """The claim that its read of stdin returns with nothing."""
        return Claim(events.Claim_ReadsNothing(self._probe))
