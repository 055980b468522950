"""A pack that only chooses."""

import shell_contract as sc

pack = sc.Pack("generating")
echoes = pack.must("echoes", "Text comes back.")


@echoes.scenario("texts")
def texts():
    while sc.choose(8):
        sc.compare(sc.say("echo", words=[sc.pick(sc.names("text")), "single"]))


Fixtures = pack.exported()
