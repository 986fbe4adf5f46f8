//! Prints what NUTS pays, warm-up included, for 2,000 effective draws from four chains on each
//! target of the shelf. Arguments: part of a target's name, the number of seeds, a fixed warm-up.

#[path = "../tests/numeric/chains.rs"]
mod chains;
#[path = "../tests/numeric/shelf.rs"]
mod shelf;

const CHAINS: usize = 4;
const DRAWS: usize = 500;
const WANTED: f64 = 2000.0;

fn main() {
    let argument = |index| std::env::args().nth(index);
    let filter = argument(1).unwrap_or_default();
    let seeds: u64 = argument(2).map_or(3, |text| text.parse().expect("a number of seeds"));
    let planned = argument(3).map(|text| text.parse().expect("a number of transitions"));
    let columns = [
        "warm-up",
        "longest",
        "its grad",
        "grad/draw",
        "step",
        "rank",
        "diverged",
        "error",
        "estimate",
        "means",
        "squares",
    ];
    println!("{:20}{}", "", columns.map(|name| format!("{name:>10}")).concat());
    for (group, cases) in [("easy", shelf::easy()), ("hard", shelf::hard())] {
        let mut logs = Vec::new();
        for mut case in cases.into_iter().filter(|case| case.name.contains(&filter) || group == filter) {
            let mut row = [0.0; 11];
            for seed in 0..seeds {
                let run = chains::run(&mut case, seed, CHAINS, planned, DRAWS);
                let each =
                    |f: fn(&polya_numeric::Nuts) -> f64| chains::mean(&run.samplers.iter().map(f).collect::<Vec<_>>());
                let costs =
                    run.least_effective_sizes().map(|size| run.gradients / size + run.warmup_gradients / WANTED);
                let figures = [
                    run.warmups.iter().sum::<usize>() as f64 / CHAINS as f64,
                    run.warmups.iter().copied().max().unwrap_or(0) as f64,
                    run.warmup_gradients / CHAINS as f64,
                    run.gradients / (CHAINS * DRAWS) as f64,
                    each(|nuts| nuts.step_size()),
                    each(|nuts| nuts.metric_rank() as f64),
                    run.divergences as f64,
                    run.worst_error(&case.moments),
                    each(|nuts| nuts.gradients_per_effective_draw().unwrap_or(f64::NAN)),
                    costs[0],
                    costs[1],
                ];
                row.iter_mut().zip(figures).for_each(|(sum, x)| *sum += x / seeds as f64);
            }
            println!("{:20}{}", case.name, row.map(|x| format!("{x:10.2}")).concat());
            logs.push([row[9].ln(), row[10].ln()]);
        }
        if !logs.is_empty() {
            let [means, squares] =
                [0, 1].map(|k| (logs.iter().map(|log| log[k]).sum::<f64>() / logs.len() as f64).exp());
            println!(
                "{group}: gradients per effective draw, geometric mean: {means:.2} for means, {squares:.2} for squares"
            );
        }
    }
}
