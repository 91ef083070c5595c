//! The paths that a source file names, outside its comments, strings and unit tests.

/// From the crate's root, such as `["jvm", "events", "Event"]`.
pub type Path = Vec<String>;

pub struct Mention {
    pub path: Path,
    /// The name that a `use` gives it in this module.
    pub bound_as: Option<String>,
}

/// A path that starts with none of `crate`, `self` and `super` is taken to start in `module`, and may lead nowhere.
pub fn mentions(source: &str, module: &[String]) -> Vec<Mention> {
    let tokens = tokens(source);
    let (mut rest, mut found) = (&tokens[..], Vec::new());
    // For each open brace, the inline module that it opens.
    let mut braces: Vec<Option<&str>> = Vec::new();
    loop {
        let (taken, is_use) = match rest {
            [] => return found,
            ["#", "[", "cfg", "(", "test", ")", "]", item @ ..] => (7 + item_length(item), false),
            ["pub", "(", ..] => (rest.iter().position(|&token| token == ")").unwrap_or(1), false),
            ["mod", name, "{", ..] => {
                braces.push(Some(name));
                (3, false)
            }
            ["use", ..] => (1, true),
            [_, "::", ..] if is_word(rest[0]) => (0, false),
            [token, ..] => {
                match *token {
                    "{" => braces.push(None),
                    "}" => drop(braces.pop()),
                    _ => {}
                }
                (1, false)
            }
        };
        rest = &rest[taken..];
        if is_use || taken == 0 {
            let here = module.iter().cloned().chain(braces.iter().flatten().map(|&name| name.to_owned())).collect();
            read_tree(&mut rest, here, is_use && braces.is_empty(), &mut found);
        }
    }
}

/// Reads `a::b`, or `a::{b, c::d as e}`.
fn read_tree(rest: &mut &[&str], mut path: Path, binds: bool, found: &mut Vec<Mention>) {
    while let [token, after @ ..] = *rest {
        match *token {
            "{" => {
                *rest = after;
                while !matches!(rest, [] | ["}", ..]) {
                    read_tree(rest, path.clone(), binds, found);
                    *rest = &rest[usize::from(!matches!(rest, [] | ["}", ..]))..];
                }
                *rest = rest.get(1..).unwrap_or_default();
                return;
            }
            "crate" => path.clear(),
            "super" => drop(path.pop()),
            "self" => {}
            name if is_word(name) || name == "*" => path.push(name.to_owned()),
            _ => break,
        }
        *rest = after;
        let Some(more) = rest.strip_prefix(&["::"]) else { break };
        *rest = more;
    }
    let mut name = path.last().cloned();
    if let ["as", alias, after @ ..] = *rest {
        (name, *rest) = (Some((*alias).to_owned()), after);
    }
    found.push(Mention { path, bound_as: name.filter(|_| binds) });
}

fn item_length(tokens: &[&str]) -> usize {
    let mut depth = 0;
    let end = tokens.iter().position(|&token| {
        depth += i32::from(matches!(token, "{" | "(" | "[")) - i32::from(matches!(token, "}" | ")" | "]"));
        depth < 0 || depth == 0 && matches!(token, "}" | ";" | ",")
    });
    end.map_or(tokens.len(), |end| end + usize::from(depth == 0))
}

fn is_word(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphanumeric() || c == '_')
}

fn tokens(mut source: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = source.chars().next() {
        let skipped = comment_or_literal_length(source);
        let length = skipped.unwrap_or_else(|| match first {
            _ if is_word(source) => source.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(source.len()),
            ':' if source.starts_with("::") => 2,
            _ => first.len_utf8(),
        });
        tokens.extend((skipped.is_none() && !first.is_whitespace()).then(|| &source[..length]));
        source = &source[length..];
    }
    tokens
}

fn comment_or_literal_length(source: &str) -> Option<usize> {
    let through = |from: usize, end: &str| source[from..].find(end).map_or(source.len(), |at| from + at + end.len());
    let raw = source.strip_prefix(['b', 'c']).unwrap_or(source).strip_prefix('r');
    if let Some((raw, text)) = raw.and_then(|raw| Some((raw, raw.trim_start_matches('#').strip_prefix('"')?))) {
        return Some(through(source.len() - text.len(), &format!("\"{}", &raw[..raw.len() - text.len() - 1])));
    }
    let mut characters = source.chars();
    match (characters.next()?, characters.next()?, characters.next()) {
        ('/', '/', _) => Some(through(2, "\n")),
        ('/', '*', _) => Some(through(2, "*/")),
        ('\'', '\\', _) => Some(through(3, "'")),
        ('\'', character, Some('\'')) => Some(2 + character.len_utf8()),
        ('"', ..) => {
            let mut is_escaped = false;
            let is_end = |c| {
                !std::mem::replace(&mut is_escaped, false) && {
                    is_escaped = c == '\\';
                    c == '"'
                }
            };
            source[1..].find(is_end).map(|at| at + 2)
        }
        _ => None,
    }
}
