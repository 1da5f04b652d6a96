//! The `--lengths` flag.

use std::num::ParseIntError;

use nuggets::base::Ragged;

#[derive(clap::Args)]
pub struct Lengths {
    /// The length of each sequence; 25x100 stands for a hundred of length 25
    #[arg(long, required = true, value_name = "L1,L2,...", value_delimiter = ',', value_parser = parse_run)]
    lengths: Vec<(u32, u16)>,
}

impl Lengths {
    pub fn batch(&self) -> Ragged {
        Ragged::new(self.lengths.iter().flat_map(|&(length, count)| std::iter::repeat_n(length as usize, count.into())))
    }
}

fn parse_run(text: &str) -> Result<(u32, u16), ParseIntError> {
    let (length, count) = text.split_once('x').unwrap_or((text, "1"));
    Ok((length.trim().parse()?, count.trim().parse()?))
}
