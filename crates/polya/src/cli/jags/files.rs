//! The files that the JAGS terminal writes: CODA, tables, dumps of monitors, and the list of samplers.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;

use super::monitor::{Monitor, Subject};
use super::script::Kind;
use crate::cli::output::write_file;
use crate::{Model, Result};

/// Six significant digits, as C's `%g` gives them.
fn write_number(out: &mut impl Write, value: f64) -> io::Result<()> {
    const POWERS: [f64; 10] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9];
    let size = value.abs();
    if !value.is_finite() || value == 0.0 {
        let text = if value.is_nan() {
            "NA"
        } else if value == 0.0 {
            "0"
        } else if value > 0.0 {
            "Inf"
        } else {
            "-Inf"
        };
        return out.write_all(text.as_bytes());
    }
    let Some(decimals) = POWERS.iter().position(|power| size * power >= 99_999.95).filter(|_| size < 999_999.5) else {
        let text = format!("{value:.5e}");
        let (digits, exponent) = text.split_once('e').expect("the format has an exponent");
        let exponent: i32 = exponent.parse().expect("an exponent is a whole number");
        return write!(out, "{}e{exponent:+03}", digits.trim_end_matches('0').trim_end_matches('.'));
    };
    let (digits, unit) = ((size * POWERS[decimals] + 0.5) as u64, POWERS[decimals] as u64);
    let mut buffer = itoa::Buffer::new();
    out.write_all(if value < 0.0 { b"-" } else { b"" })?;
    out.write_all(buffer.format(digits / unit).as_bytes())?;
    // The leading 1 holds the place of the fraction's leading zeros.
    let fraction = buffer.format(digits % unit + unit)[1..].trim_end_matches('0');
    out.write_all(if fraction.is_empty() { b"" } else { b"." })?;
    out.write_all(fraction.as_bytes())
}

/// Writes the index, chain and table files of monitors. Those that pool the chains have files numbered 0.
pub fn write_coda(monitors: &[&Monitor], stem: &str) -> Result<()> {
    for (is_pooled, is_trace) in [(false, true), (true, true), (false, false), (true, false)] {
        let is_here = |monitor: &&Monitor| (monitor.is_pooled(), monitor.kind == Kind::Trace) == (is_pooled, is_trace);
        let monitors: Vec<&Monitor> = monitors.iter().copied().filter(is_here).collect();
        let Some(first) = monitors.first() else { continue };
        if is_trace {
            let path = format!("{stem}index{}.txt", if is_pooled { "0" } else { "" });
            write_file(Path::new(&path), |out| write_index(out, &monitors))?;
        }
        for table in 0..first.values.len() {
            let (word, number) = (if is_trace { "chain" } else { "table" }, table + usize::from(!is_pooled));
            let write = if is_trace { write_trace } else { write_table };
            let path = format!("{stem}{word}{number}.txt");
            write_file(Path::new(&path), |out| monitors.iter().try_for_each(|monitor| write(out, monitor, table)))?;
        }
    }
    Ok(())
}

fn write_index(out: &mut impl Write, monitors: &[&Monitor]) -> io::Result<()> {
    let mut lines = 0;
    for monitor in monitors {
        for name in monitor.names() {
            writeln!(out, "{name} {} {}", lines + 1, lines + monitor.count)?;
            lines += monitor.count;
        }
    }
    Ok(())
}

fn write_trace(out: &mut impl Write, monitor: &Monitor, table: usize) -> io::Result<()> {
    let values = &monitor.values[table];
    let width = values.len() / monitor.count.max(1);
    for column in 0..width {
        for (row, &value) in values[column..].iter().step_by(width).enumerate() {
            out.write_all(itoa::Buffer::new().format(monitor.start + row * monitor.thin).as_bytes())?;
            out.write_all(b"  ")?;
            write_number(out, value)?;
            out.write_all(b"\n")?;
        }
    }
    Ok(())
}

fn write_table(out: &mut impl Write, monitor: &Monitor, table: usize) -> io::Result<()> {
    monitor.names().iter().zip(monitor.figures(table).iter()).try_for_each(|(name, &value)| {
        write!(out, "{name} ")?;
        write_number(out, value)?;
        writeln!(out)
    })
}

/// Writes monitors of one kind as an R list of arrays, whose last axes are the iteration and the chain.
pub fn write_dump(out: &mut impl Write, monitors: &[&Monitor], kind: Kind) -> io::Result<()> {
    write!(out, "`{}` <-\nlist(", kind.name())?;
    for (position, monitor) in monitors.iter().enumerate() {
        let width = monitor.names().len();
        let dims = match &monitor.subject {
            Subject::Variable(of) if of.dims().len() > 1 && of.dims().iter().product::<usize>() == width => of.dims(),
            _ => &[width][..],
        };
        let mut axes: Vec<String> = dims.iter().map(|extent| format!("{extent}L")).collect();
        axes.extend((kind == Kind::Trace).then(|| format!("iteration = {}L", monitor.count)));
        axes.extend((!monitor.is_pooled()).then(|| format!("chain = {}L", monitor.values.len())));
        write!(out, "{}{:?} = structure(c(", if position == 0 { "" } else { ",\n" }, monitor.name)?;
        let values = (0..monitor.values.len()).flat_map(|table| monitor.figures(table).into_owned());
        for (position, value) in values.enumerate() {
            out.write_all(if position == 0 { b"" } else { b"," })?;
            write_number(out, value)?;
        }
        write!(out, "), .Dim = c({}))", axes.join(", "))?;
    }
    writeln!(out, ")")
}

/// For each node that data depend on: the number of its step in the plan, the step's rule, and its name.
pub fn write_samplers(out: &mut impl Write, model: &Model) -> io::Result<()> {
    let (plan, mut listed) = (model.plan(), BTreeSet::new());
    let (network, informed) = (plan.network(), polya_plan::informed(plan.network()));
    for (step, number) in plan.steps().iter().filter(|step| step.rule != "predictive").zip(1..) {
        for (id, site) in network.sites().filter(|(_, site)| step.relations.contains(&site.origin.relation)) {
            if network.unknowns_of(id).any(|unknown| informed[unknown as usize]) && listed.insert(id) {
                writeln!(out, "{number}\tpolya::{}\t{}", step.rule, model.relations().site_name(site.origin))?;
            }
        }
    }
    Ok(())
}
