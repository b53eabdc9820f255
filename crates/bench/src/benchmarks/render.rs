//! A long reply on a terminal.

use crate::{
    measure::{alternate, time},
    options::Options,
    programs,
    provider::Provider,
    report::at_most,
};
use testkit::{Home, Pty};

const SECTION: &str = "## Heading\n\n\
    Some **bold** text, `code` and 日本語, in a paragraph that is long enough to be wrapped at \
    least once on any usual terminal.\n\n\
    - one\n- two\n\n\
    | a | b |\n|---|---|\n| 1 | 2 |\n\n\
    ```rust\nfn main() { println!(\"hi\"); }\n```\n\n";
const LAST_WORD: &str = "Finis";

/// A kind of reply, which is one piece of Markdown many times over.
struct Shape {
    name: &'static str,
    piece: &'static str,
    /// What the terminal gets for each piece, if it is rendered.
    rendered: &'static str,
}

const SHAPES: [Shape; 2] = [
    Shape { name: "mixed Markdown", piece: SECTION, rendered: "\x1b[35mfn" },
    Shape { name: "one paragraph", piece: "word after *word* ", rendered: "\x1b[3mword" },
];

/// A client whose provider gives a reply of one shape and length.
struct Renderer {
    home: Home,
    provider: Provider,
    rendered: &'static str,
    pieces: usize,
}

impl Renderer {
    fn new(shape: &Shape, bytes: usize) -> Self {
        let pieces = (bytes / shape.piece.len()).max(1);
        let provider = Provider::replying(&(shape.piece.repeat(pieces) + LAST_WORD));
        let rendered = shape.rendered;
        Self { home: Home::default(), provider, rendered, pieces }
    }

    fn render(&mut self) -> f64 {
        let command = programs::client_command(&self.home, &self.provider, &["hi"]);
        let finished = time(|| {
            let mut terminal = Pty::spawn(&command);
            assert_eq!(terminal.finish(), 0);
            terminal
        });

        let output = finished.answer.raw();
        assert!(output.contains(LAST_WORD), "the reply was not shown to its end");
        // An unfinished line is drawn again, so there may be more.
        let drawn = output.matches(self.rendered).count();
        assert!(drawn >= self.pieces, "{drawn} of {} pieces were rendered", self.pieces);
        finished.milliseconds
    }
}

pub fn run(options: &Options) {
    for shape in &SHAPES {
        let mut small = Renderer::new(shape, options.size(10_000));
        let mut large = Renderer::new(shape, options.size(100_000));

        let label = format!("10 KB of {}", shape.name);
        let [small, large] = alternate(
            7,
            "ms",
            [(&label, &mut || small.render()), ("100 KB", &mut || large.render())],
        );
        at_most("100 KB against 10 KB", large / small, 12.0);
    }
}
