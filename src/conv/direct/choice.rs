//! Which patches and seatings become plans.

use std::cell::LazyCell;

use super::cost::Work;
use super::patch::Patch;
use super::seating::Seating;

const MOST_PROGRAMS: usize = 4;
/// Bounds the time that planning takes.
const MOST_PATCHES_SEATED: usize = 48;
/// How many times the best estimate another may be.
const WORTH_MEASURING: f64 = 1.25;

/// With the seconds that it takes.
type Timed<'a> = (Seating<'a>, f64);

pub fn best_seatings<'a>(patches: &'a [Patch<'a>], splits: bool) -> Vec<Timed<'a>> {
    let mut chosen: Vec<Timed> = Vec::new();
    for patch in varied(ranked(patches, splits)) {
        let mut all: Vec<_> = seatings(patch, splits).collect();
        all.sort_by(|a, b| a.1.total_cmp(&b.1));
        let best = all[0].0;
        // Seatings that differ in one respect only tend to run alike.
        let likeness = |it: &&Timed| u8::from(it.0.slots == best.slots) + u8::from(it.0.rounds == best.rounds);
        let other = all[1..].iter().min_by_key(likeness);
        // The patch that leads at the typical size leads at this one too.
        let scale = chosen.first().map_or(1.0, |first| (1.01 * first.1 / all[0].1).max(1.0));
        chosen.extend([&all[0]].into_iter().chain(other).map(|&(seating, seconds)| (seating, scale * seconds)));
    }
    chosen
}

/// The patches that have a seating, fastest first at a typical size, so that layers of nearby sizes share programs.
fn ranked<'a>(patches: &'a [Patch<'a>], splits: bool) -> Vec<&'a Patch<'a>> {
    let typical: Vec<_> = patches.iter().map(Patch::at_typical_size).collect();
    let least =
        |patch: &Patch| Work::of(patch).least_seconds() + if splits { patch.device.launch_seconds() } else { 0.0 };
    let mut bounds: Vec<_> = typical.iter().map(least).enumerate().collect();
    bounds.sort_by(|a, b| a.1.total_cmp(&b.1));

    let mut ranked: Vec<(&Patch, f64)> = Vec::new();
    let has_seating = |patch| Seating::shapes(patch).any(|shape| shape.in_rounds(splits).next().is_some());
    for (index, least) in bounds.into_iter().filter(|it| has_seating(&patches[it.0])).take(MOST_PATCHES_SEATED) {
        if ranked.first().is_some_and(|first| least > WORTH_MEASURING * first.1) {
            break;
        }
        let seconds = seatings(&typical[index], splits).map(|it| it.1).fold(f64::INFINITY, f64::min);
        ranked.insert(ranked.partition_point(|it| it.1 <= seconds), (&patches[index], seconds));
    }
    ranked.into_iter().map(|it| it.0).collect()
}

/// The first two, then the first of other sizes: estimates compare worst across sizes.
fn varied<'a>(ranked: Vec<&'a Patch<'a>>) -> Vec<&'a Patch<'a>> {
    let size = |patch: &Patch| patch.multiplies().ilog2();
    let mut kept: Vec<&Patch> = Vec::new();
    for patch in ranked {
        if kept.len() < 2 || kept.len() < MOST_PROGRAMS && kept.iter().all(|other| size(other) != size(patch)) {
            kept.push(patch);
        }
    }
    kept
}

fn seatings<'a>(patch: &'a Patch<'a>, splits: bool) -> impl Iterator<Item = Timed<'a>> {
    let unseated = Work::of(patch);
    Seating::shapes(patch).flat_map(move |shape| {
        let work = LazyCell::new(move || unseated.seated(&shape));
        shape.in_rounds(splits).map(move |seating| (seating, work.seconds(&seating)))
    })
}
