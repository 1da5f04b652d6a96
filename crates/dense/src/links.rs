//! The links of a lookup, turned round for its backward pass. This is most of the host's work in a step on a GPU.

/// The bits of a source row that one pass sorts by. Their counts stay in L1.
const DIGIT_BITS: u32 = 11;

/// A result row, and a source row that is added to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    pub source: u32,
    pub result: u32,
}

/// Sorts by source row, which is below `rows`, and keeps the order of equals: a radix sort, lowest digit first.
pub fn sort_by_source(links: &mut Vec<Link>, spare: &mut Vec<Link>, rows: usize) {
    spare.resize(links.len(), Link::default());
    for shift in (0..u32::BITS).step_by(DIGIT_BITS as usize).take_while(|&shift| rows > 1 << shift) {
        let digit = |link: &Link| (link.source >> shift) as usize % (1 << DIGIT_BITS);
        let (mut places, mut end) = ([0_u32; 1 << DIGIT_BITS], 0);
        links.iter().for_each(|link| places[digit(link)] += 1);
        for place in &mut places {
            (*place, end) = (end, end + *place);
        }
        for link in &*links {
            spare[places[digit(link)] as usize] = *link;
            places[digit(link)] += 1;
        }
        std::mem::swap(links, spare);
    }
}

#[cfg(test)]
mod tests {
    use nuggets_core::Random;

    use super::*;

    #[test]
    fn it_agrees_with_a_comparison_sort() {
        for rows in [1, 2, 2048, 2049, 1 << 22, 1 << 32] {
            let link = |result: u32| Link { source: Random::new(1).at(result.into()).below(rows) as u32, result };
            let mut links: Vec<_> = (0..9000).map(link).collect();
            let mut expected = links.clone();
            expected.sort_unstable();
            sort_by_source(&mut links, &mut Vec::new(), rows);
            assert_eq!(links, expected);
        }
    }
}
