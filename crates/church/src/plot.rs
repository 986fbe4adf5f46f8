//! What a plot call yields: plain data, for someone else to draw.

#[derive(Clone, Debug, PartialEq)]
pub struct Plot {
    pub title: String,
    pub data: PlotData,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PlotData {
    /// Each distinct sample with its share. `numbers` has the samples when all are numbers and
    /// there are so many distinct ones that they are best drawn in bins.
    Hist {
        labels: Vec<String>,
        probs: Vec<f64>,
        numbers: Option<Vec<f64>>,
    },
    Bars {
        labels: Vec<String>,
        heights: Vec<f64>,
    },
    Density {
        samples: Vec<f64>,
        with_hist: bool,
    },
    Points {
        series: Vec<Series>,
        joined: bool,
        axes: [String; 2],
    },
    Table {
        rows: Vec<Vec<String>>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    pub label: String,
    pub points: Vec<[f64; 2]>,
}
