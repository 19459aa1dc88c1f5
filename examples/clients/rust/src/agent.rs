//! A small agent: at step n, it moves the nearest annotation onto the nth described object. Then it submits.

use crate::pb::{self, action::Kind};

/// A word that tells each phrasing apart, and where centre x, centre y, width and height come among its numbers.
const PHRASINGS: [(&str, [usize; 4]); 4] =
    [("centred", [0, 1, 2, 3]), ("measures", [2, 3, 0, 1]), ("tall", [2, 3, 1, 0]), ("middle", [1, 0, 2, 3])];

pub fn select_action(seen: &pb::AnnotationObservation, step: usize) -> Kind {
    adjustment(seen, step).map_or(Kind::Submit(pb::Submit {}), Kind::AdjustBbox)
}

fn adjustment(seen: &pb::AnnotationObservation, step: usize) -> Option<pb::AdjustBbox> {
    let line = seen.scene_description.lines().nth(step + 1)?; // the first line is a heading
    let words = line.split(|c: char| !c.is_ascii_digit() && c != '.');
    let numbers: Vec<f64> = words.filter_map(|word| word.trim_end_matches('.').parse().ok()).collect();
    let (_, order) = PHRASINGS.iter().find(|(word, _)| line.contains(word))?;
    let numbers = numbers.get(..4)?;
    let [cx, cy, w, h] = order.map(|at| numbers[at]);
    let (width, height) = (f64::from(seen.scenes[0].width), f64::from(seen.scenes[0].height));
    let bbox = vec![(cx - w / 2.0) / width, (cy - h / 2.0) / height, w / width, h / height];

    let distance = |other: &pb::Annotation| (other.bbox[0] - bbox[0]).abs() + (other.bbox[1] - bbox[1]).abs();
    let nearest = seen.annotations.iter().min_by(|a, b| distance(a).total_cmp(&distance(b)))?;
    Some(pb::AdjustBbox { annotation_id: nearest.id, new_bbox: bbox })
}
