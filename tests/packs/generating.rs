//! A pack that only chooses.

wit_bindgen::generate!({ path: "wit", world: "fixture-pack" });

mod sdk;

use sdk::*;

pack!("generating", rules);

fn rules() -> Vec<Rule> {
    vec![must("echoes", "Text comes back.").scenario("texts", || {
        while choose(8) != 0 {
            compare(say("echo", [], &[pick(&names("text")), "single"]), &[]);
        }
    })]
}
