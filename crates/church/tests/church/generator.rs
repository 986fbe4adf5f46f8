//! Random finite programs, which use every form that an observed value is handed through.

use polya_dist::{Rng, draw};

/// A `Word` is one of three symbols, and a `Count` is a small whole number.
#[derive(Clone, Copy, PartialEq)]
enum Type {
    Bool,
    Word,
    Count,
    Words,
    Tree,
}

use Type::{Bool, Count, Tree, Word, Words};

const TYPES: [Type; 7] = [Bool, Word, Word, Count, Words, Words, Tree];

/// In a form, `B W C L T` stand for an expression of each type and `E` for one of the form's own.
/// `{` starts the scope of a word `$`, and `<` that of a list `$`; `}` ends it. `P` is a probability.
fn forms(kind: Type) -> (&'static [&'static str], &'static [&'static str]) {
    match kind {
        Bool => (
            &["(flip P)", "(flip)", "#t", "#f"],
            &[
                "(not B)",
                "(and B B)",
                "(or B B)",
                "(or B B B)",
                "(equal? W W)",
                "(eq? W W)",
                "(equal? L L)",
                "(equal? B B)",
                "(= C C)",
                "(< C C)",
                "(null? L)",
                "(if B B #f)",
                "(flip (if B P P))",
                "(all (map {(lambda ($) B)} L))",
                "(all (map {(lambda (other $) B)} L L))",
                "(let ((oks (map {(lambda ($) B)} L))) (and (all oks) (< (length oks) 2)))",
                "(any (list B B))",
                "(all (map equal? L L))",
                "(equal? (string-append W W) (string-append W W))",
                "(equal? (apply string-append L) (string-append (apply string-append L) W))",
                "(equal? 'ab (string-append W (if B (stringify W) (apply string-append L))))",
                "(pair? (member W L))",
                "(apply and (append (list B) (list B)))",
            ],
        ),
        Word => (
            &["(uniform-draw '(a b c))", "(multinomial '(a b a) '(P P P))", "(multinomial '(c b) '(P P))", "'a", "'b"],
            &[
                "(uniform-draw (pair W L))",
                "(multinomial '(a b c) (list P (if B P 0) P))",
                "(first (pair W L))",
                "(second (list W W))",
                "(last (pair W L))",
                "(list-ref (list W W) (sample-discrete '(P P)))",
                "(foldl {(lambda (seen $) (if B seen $))} W L)",
            ],
        ),
        Count => (
            &["(random-integer 3)", "(sample-discrete '(P P))", "(binomial P 2)", "1"],
            &["(+ C C)", "(* C C)", "(abs (- C C))", "(length L)", "(random-integer (+ 1 C))", "(- (+ C 2) 1)"],
        ),
        Words => (
            &["'()", "(list W)", "(list W W)", "'(a)", "(uniform-draw '(() (a) (a b) (b)))"],
            &[
                "(pair W L)",
                "(list W W)",
                "(append L L)",
                "(append L (list W) L)",
                "(map {(lambda ($) W)} L)",
                "(map {(lambda ($ other) W)} L L)",
                "(repeat (min 2 C) (lambda () W))",
                "(apply append (map {(lambda ($) L)} L))",
                "(apply append (list L L))",
                "(flatten T)",
                "(flatten (list T L))",
                "(leaves (list 'top T W))",
                "(reverse L)",
                "(let loop ((n 2) (so-far L)) (if (if (= n 0) #t B) (reverse so-far) (loop (- n 1) (pair W so-far))))",
                "(let loop ((n 2) (so-far '())) (if (= n 0) so-far (let ((@ W)) {(loop (if B 0 (- n 1)) (pair @ so-far))})))",
                "(let ((both (list L L))) (first (list (pair W (second both)) (first both))))",
                "(let ((@ W)) {(list W @ @)})",
                "(rest (pair W L))",
                "(map first (list (list W W) (pair W L)))",
                "(map second (repeat 2 (lambda () (list W W))))",
                "(filter {(lambda ($) B)} L)",
                "(let ((next W)) (if (equal? next 'a) '() (pair next L)))",
                "(let loop ((n 2) (word W)) (if (= n 0) '() (pair word (loop (- n 1) (if B word W)))))",
                "(let loop ((n 2) (so-far L)) (if (= n 0) so-far (loop (- n 1) (pair W so-far))))",
                "(let loop ((n 2) (so-far L)) (if (= n 0) so-far (loop (- n 1) (append so-far (list W)))))",
                "(let grow ((n 2)) (if (if (= n 0) #t (flip P)) (list W) (append (grow (- n 1)) L)))",
                "(fold {(lambda ($ so-far) (pair W so-far))} L L)",
                "(fold {(lambda ($ so-far) (append so-far L))} L L)",
                "(foldl {(lambda (so-far $) (append L so-far))} L L)",
                "(foldr {(lambda (so-far $) (append L so-far))} L L)",
                "(foldr {(lambda (so-far $) (append so-far (list W)))} L L)",
                "(fold append '() (list L L))",
                "(foldr (lambda (so-far part) (append part so-far)) '() (list L L))",
                "(take L C)",
                "(let loop ((n 2) (so-far (pair W L))) (if (= n 0) (rest (reverse so-far)) (loop (- n 1) (pair W so-far))))",
                "(let loop ((n 2) (so-far L)) (if (= n 0) (drop so-far 2) (loop (- n 1) (append so-far L))))",
                "(drop (append L L) C)",
                "(fold {(lambda ($ so-far) (append so-far (list (uniform-draw (pair W so-far)))))} L L)",
                "(foldr {(lambda (so-far $) (pair (uniform-draw (pair W so-far)) so-far))} L L)",
                "(take (append L L) 2)",
                "(but-last (pair W L))",
                "(map {(lambda ($) W)} (rest (pair W L)))",
                "(map first (zip (list W W) (list W W)))",
                "(let loop ((n 2) (so-far '())) (if (= n 0) (reverse so-far) (loop (if B 0 (- n 1)) (pair W so-far))))",
                "(let loop ((n 2) (so-far '())) (if (= n 0) so-far (loop (- n 1) (append so-far (list W)))))",
                "(own-concat (list L L))",
                "(own-map L)",
                "(own-flatten T)",
                "(own-flatten (pair T W))",
                "(own-fringe T)",
                "(own-yield (list 'top W (pair 'inner L)))",
                "(own-words (list 'top W (pair 'inner L) W))",
            ],
        ),
        Tree => (
            &["(list W)", "(list W (list W))"],
            &[
                "L",
                "(list T T)",
                "(pair W T)",
                "(map flatten (list T T))",
                "(map own-fringe (list T T))",
                "(map own-words (list W (pair 'top L)))",
                "(map {(lambda ($) T)} L)",
            ],
        ),
    }
}

/// Recursions that the compiler takes for builtins.
const OWN: &str = "
(define (own-concat xs) (if (null? xs) '() (append (first xs) (own-concat (rest xs)))))
(define (own-map xs) (if (null? xs) '() (pair (if (flip 0.7) (first xs) 'b) (own-map (rest xs)))))
(define (own-flatten t) (cond ((null? t) '()) ((pair? t) (append (own-flatten (first t)) (own-flatten (rest t)))) (else (list t))))
(define (own-fringe t) (if (list? t) (apply append (map own-fringe t)) (list t)))
(define (own-yield t) (if (pair? t) (flatten (map own-yield (rest t))) (list t)))
(define (own-words t) (if (member t '(a b c)) (list t) (flat-map own-words (rest t))))
";

const GENERAL: [&str; 8] = [
    "(if B E E)",
    "(cond (B E) (B E) (else E))",
    "(case W (('a) E) (('b 'c) E))",
    "(let ((@ W)) {E})",
    "(let* ((@ L)) <E})",
    "(let* ((@ W) (same @)) {(if B E E)})",
    "({(lambda ($) E)} W)",
    "(sample (uniform-draw (list (lambda () E) (lambda () E))))",
];

pub struct Generator {
    rng: Rng,
    /// Each variable, or each procedure as a form that calls it.
    scope: Vec<(String, Type)>,
    names: usize,
}

/// The parts of a query.
pub struct Model {
    pub definitions: String,
    pub value: String,
    /// An expression, whose value from one run is then observed.
    pub observed: String,
    pub weights: String,
}

impl Generator {
    pub fn new(seed: u64) -> Generator {
        Generator { rng: polya_dist::rng(seed, 7), scope: Vec::new(), names: 0 }
    }

    fn below(&mut self, count: usize) -> usize {
        (draw::uniform(&mut self.rng) * count as f64) as usize
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("x{}", self.names)
    }

    fn expression(&mut self, kind: Type, depth: usize) -> String {
        let known: Vec<String> = self.scope.iter().filter(|of| of.1 == kind).map(|of| of.0.clone()).collect();
        let (simple, compound) = forms(kind);
        let form = match self.below(10) {
            _ if !known.is_empty() && self.below(10) < if depth == 0 { 5 } else { 2 } => self.pick(&known),
            _ if depth == 0 => self.pick(simple).into(),
            0..3 => self.pick(&GENERAL).into(),
            _ => self.pick(compound).into(),
        };
        self.fill(&form, kind, depth.saturating_sub(1))
    }

    /// `@` is a name bound by `let`, whose scope the next `{` or `<` starts.
    fn fill(&mut self, form: &str, kind: Type, depth: usize) -> String {
        let (name, mut text) = (self.name(), String::new());
        for (at, mark) in form.char_indices() {
            let depth = depth.saturating_sub(self.below(2));
            match mark {
                'E' => text += &self.expression(kind, depth),
                'P' => text += self.pick(&["0.2", "0.3", "0.5", "0.6", "0.85"]),
                '@' | '$' => text += &name,
                '{' => self.scope.push((name.clone(), Word)),
                '<' if form[at..].starts_with("<E") => self.scope.push((name.clone(), Words)),
                '}' => drop(self.scope.pop()),
                _ => match "BWCLT".find(mark) {
                    Some(index) => text += &self.expression([Bool, Word, Count, Words, Tree][index], depth),
                    None => text.push(mark),
                },
            }
        }
        text
    }

    fn definition(&mut self) -> String {
        let (name, kind) = (self.name(), self.pick(&TYPES));
        let (form, call) = self.pick(&[
            ("E", ""),
            ("E", ""),
            ("(lambda () E)", "(f)"),
            ("{(lambda ($) E)}", "(f W)"),
            ("(mem {(lambda ($) E)})", "(f W)"),
        ]);
        let text = format!("(define {name} {})\n", self.fill(form, kind, 2));
        self.scope.push((if call.is_empty() { name } else { call.replace('f', &name) }, kind));
        text
    }

    pub fn model(mut self) -> Model {
        let definitions: String = (0..2 + self.below(3)).map(|_| self.definition()).collect();
        let (last, kind) = (self.pick(&self.scope.clone()), self.pick(&TYPES));
        let other = self.pick(&self.scope.clone());
        let value = self.fill(&format!("(list {} {})", last.0, other.0), Bool, 0);
        let observed = match self.below(3) {
            0 => self.fill(&format!("(list E {})", last.0), kind, 2),
            _ => self.expression(kind, 3),
        };
        let weights = self.pick(&[
            "",
            "",
            "",
            "(factor (if B 1 -0.5))",
            "(define seen (flip (if B P P) #t))",
            "(or B B)",
            "(define xs L) (define seen (map {(lambda ($ p) (flip (if B p P) #t))} xs '(P P)))",
            "(define xs L) (factor (sum (map {(lambda ($) (if B 0.3 -1))} xs)))",
        ]);
        let weights = self.fill(weights, Bool, 1);
        let is_used = |line: &&str| {
            let name = line.split([' ', '(']).nth(3);
            name.is_some_and(|name| [&definitions, &value, &observed, &weights].iter().any(|text| text.contains(name)))
        };
        let definitions = OWN.lines().filter(is_used).collect::<String>() + &definitions;
        Model { definitions, value, observed, weights }
    }
}
