//! Finds the secrets among the user's arguments by their names, as in `--token VALUE` and `api-key=VALUE`.

use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;

pub struct Named {
    /// In the form of a variable's name.
    pub name: String,
    pub place: Range<usize>,
}

/// A name is a secret's if it ends in one of these. `max-tokens` and `auth-type` do not.
const ENDINGS: &str = "key|token|secret|password|passwd|passphrase|credentials?|auth|authorization|cookie";

static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    let name = format!(r"((?:[a-z_][\w-]*)?(?:{ENDINGS}))");
    let value = r#"(?:"([^"]+)"|'([^']+)'|(?:(?:bearer|basic) )?([^\s"',;)&]+))"#;
    let forms = [
        format!(r"^-*{name}=(.+)"),
        format!(r#"{name}(?:\s*=\s*|["']:\s*|: ){value}"#),
        format!(r"(?:^|\s)--?{name}\s+{value}"),
        r"://[^/:@\s]*:([^/@\s]+)@".to_owned(),
    ];
    [format!("^--?{name}$"), forms.join("|")]
        .map(|pattern| Regex::new(&format!("(?is){pattern}")).expect("the pattern is a constant"))
});

/// The secrets in one argument, in order. `previous` is the argument before it.
pub fn named_in(word: &str, previous: &str) -> Vec<Named> {
    let [flag, assignment] = &*PATTERNS;
    let named = |name: &str, place| Named { name: name.to_uppercase().replace('-', "_"), place };
    if let Some(flag) = flag.captures(previous).filter(|_| !word.is_empty() && !word.starts_with("--")) {
        return vec![named(&flag[1], 0..word.len())];
    }
    let of_match = |found: regex_lite::Captures<'_>| match found.iter().skip(1).flatten().collect::<Vec<_>>()[..] {
        [name, value] => Some(named(name.as_str(), value.range())),
        [in_url] => Some(named("password", in_url.range())),
        _ => None,
    };
    assignment.captures_iter(word).filter_map(of_match).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_secret_is_known_by_its_name() {
        let table = [
            ("--token", "a b", "TOKEN=a b"),
            ("", "--api-key=a b", "API_KEY=a b"),
            ("", "docker exec -e GH_TOKEN=abc -e A=b box", "GH_TOKEN=abc"),
            ("", "tool --password 'a b' --max-tokens 5", "PASSWORD=a b"),
            ("", "tools:Box(apiKey=\"a\", secret = 'b').run", "APIKEY=a SECRET=b"),
            ("-H", "Authorization: Bearer abc", "AUTHORIZATION=abc"),
            ("", "headers={\"token\":\"abc\"}", "TOKEN=abc"),
            ("", "url=https://ann:abc@example.com/?key=d&x=1", "PASSWORD=abc KEY=d"),
            ("--auth-type", "openai", ""),
            ("--no-auth", "--yolo", ""),
            ("", "auth:run", ""),
        ];
        for (previous, word, expected) in table {
            let found =
                super::named_in(word, previous).into_iter().map(|it| format!("{}={}", it.name, &word[it.place]));
            assert_eq!(found.collect::<Vec<_>>().join(" "), expected, "{word}");
        }
    }
}
