//! The Gaussian and Gauss linear models, whose conformal intervals are Student's.

use serde::{Deserialize, Serialize};

use super::checks::check_real;
use super::inspect::{Inspect, Kernel, Statistic, Summary};
use super::interval::Interval;
use super::model::{CompressionModel, Storable};
use super::regression::LeastSquares;
use super::scale::tail_without_spread;
use super::student;
use super::tail::{Significance, Tail};
use crate::Runner;
use crate::error::Result;
use crate::saved::is_count;

/// What a summary says of the next label.
enum LabelLaw {
    /// Too little is known for the backward kernel to tell labels apart.
    Tied,
    /// The labels so far fit exactly, to within `rounding`.
    Point {
        centre: f64,
        rounding: f64,
    },
    Student {
        centre: f64,
        scale: f64,
        freedom: f64,
    },
}

impl LabelLaw {
    fn tail(self, label: f64) -> Result<Tail> {
        check_real(label)?;
        Ok(match self {
            Self::Tied => Tail::TIED,
            Self::Point { centre, rounding } => {
                tail_without_spread(Interval::around(centre, rounding).contains(label))
            }
            Self::Student { centre, scale, freedom } => {
                Tail::continuous(student::tail((label - centre).abs() / scale, freedom))
            }
        })
    }

    fn interval(self, level: Significance, theta: f64) -> Interval {
        match self {
            Self::Tied => Interval::ALL.if_tied(level, theta),
            Self::Point { centre, rounding } => {
                Interval::around(centre, rounding).if_tied(level, theta)
            }
            Self::Student { centre, scale, freedom } => {
                Interval::around(centre, scale * student::quantile(level.rate(), freedom))
            }
        }
    }
}

/// The law of one coordinate of a point that is uniform on a sphere in `freedom` dimensions.
fn sphere_kernel(centre: f64, radius: f64, freedom: f64) -> Kernel {
    let Interval { lower, upper } = Interval::around(centre, radius);
    if freedom == 0.0 || lower == upper {
        Kernel::certain(centre)
    } else if freedom == 1.0 {
        Kernel::of_weights([(vec![lower], 1.0), (vec![upper], 1.0)])
    } else {
        Kernel::beta(lower, upper, [(freedom - 1.0) / 2.0; 2])
    }
}

/// Independent normal values of unknown mean and variance. Further from the mean is stranger.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Gaussian {
    count: f64,
    mean: f64,
    /// The root of the sum of squared deviations.
    radius: f64,
    degenerate: bool,
}

impl Gaussian {
    fn forecast(&self) -> LabelLaw {
        let (centre, freedom) = (self.mean, self.count - 1.0);
        let scale = self.radius * ((self.count + 1.0) / (self.count * freedom)).sqrt();
        match scale {
            _ if freedom < 1.0 => LabelLaw::Tied,
            0.0 => LabelLaw::Point { centre, rounding: 0.0 },
            _ => LabelLaw::Student { centre, scale, freedom },
        }
    }
}

impl CompressionModel for Gaussian {
    type Label = f64;

    fn update(&mut self, _: &[f64], label: f64) -> Result<()> {
        check_real(label)?;
        self.degenerate |= self.count >= 2.0 && self.radius == 0.0;
        let (surprise, size) = (label - self.mean, self.count + 1.0);
        self.radius = libm::hypot(self.radius, surprise * (self.count / size).sqrt());
        self.mean += surprise / size;
        self.count = size;
        Ok(())
    }

    fn tail(&mut self, _: &[f64], label: f64) -> Result<Tail> {
        self.forecast().tail(label)
    }

    fn one_sided(&mut self, _: &[f64], label: f64, tail: Tail) -> Result<Tail> {
        Ok(tail.unfolded(label > self.mean))
    }

    fn interval(&mut self, _: &[f64], level: Significance, theta: f64) -> Result<Interval> {
        Ok(self.forecast().interval(level, theta))
    }
}

impl Inspect for Gaussian {
    fn summary(&self) -> Summary {
        vec![
            ("count", Statistic::Count(self.count as u64)),
            ("mean", Statistic::Real(self.mean)),
            ("radius", Statistic::Real(self.radius)),
        ]
    }

    fn kernel(&self, _: &Runner) -> Result<Kernel> {
        if self.count == 0.0 {
            return Ok(Kernel::default());
        }
        let freedom = self.count - 1.0;
        Ok(sphere_kernel(self.mean, self.radius * (freedom / self.count).sqrt(), freedom))
    }

    fn is_degenerate(&self) -> bool {
        self.degenerate
    }
}

impl Storable for Gaussian {
    fn is_sound(&self) -> bool {
        is_count(self.count)
            && self.mean.is_finite()
            && self.radius.is_finite()
            && self.radius >= 0.0
    }
}

/// Labels are a linear function of the objects plus independent normal noise. The objects may be
/// chosen in any way, and the design may be singular. A step costs the square of their width.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GaussLinear {
    squares: LeastSquares,
    last_object: Vec<f64>,
    degenerate: bool,
}

impl GaussLinear {
    /// The model before any example, with or without a constant term.
    pub fn new(intercept: bool) -> Self {
        let squares = LeastSquares::new(intercept, 0.0);
        Self { squares, last_object: Vec::new(), degenerate: false }
    }

    fn freedom(&self) -> f64 {
        self.squares.count().saturating_sub(self.squares.rank()) as f64
    }

    fn fits_exactly(&self) -> bool {
        self.squares.residual_norm() <= self.squares.rounding()
    }

    fn forecast(&self, object: &[f64]) -> Result<LabelLaw> {
        self.squares.check(object)?;
        let freedom = self.freedom();
        let Some(fit) = self.squares.fit(object).filter(|_| freedom > 0.0) else {
            return Ok(LabelLaw::Tied);
        };
        let centre = fit.centre + self.squares.label_origin();
        let widening = (1.0 + fit.leverage).sqrt();
        Ok(if self.fits_exactly() {
            LabelLaw::Point { centre, rounding: self.squares.rounding() * widening }
        } else {
            let scale = self.squares.residual_norm() / freedom.sqrt() * widening;
            LabelLaw::Student { centre, scale, freedom }
        })
    }
}

impl CompressionModel for GaussLinear {
    type Label = f64;

    fn update(&mut self, object: &[f64], label: f64) -> Result<()> {
        self.squares.check(object)?;
        check_real(label)?;
        let was_exact = self.fits_exactly() && self.freedom() > 0.0;
        self.squares.update(object, label)?;
        self.degenerate |= was_exact;
        object.clone_into(&mut self.last_object);
        Ok(())
    }

    fn tail(&mut self, object: &[f64], label: f64) -> Result<Tail> {
        self.forecast(object)?.tail(label)
    }

    fn one_sided(&mut self, object: &[f64], label: f64, tail: Tail) -> Result<Tail> {
        Ok(match self.forecast(object)? {
            LabelLaw::Student { centre, .. } => tail.unfolded(label > centre),
            _ => tail,
        })
    }

    fn interval(&mut self, object: &[f64], level: Significance, theta: f64) -> Result<Interval> {
        Ok(self.forecast(object)?.interval(level, theta))
    }
}

impl Inspect for GaussLinear {
    fn summary(&self) -> Summary {
        let own = [
            ("count", Statistic::Count(self.squares.count())),
            ("rank", Statistic::Count(self.squares.rank())),
            ("radius", Statistic::Real(self.squares.residual_norm())),
        ];
        own.into_iter().chain(self.squares.summary()).collect()
    }

    /// The law of the last label; the summary holds its object.
    fn kernel(&self, _: &Runner) -> Result<Kernel> {
        Ok(self.squares.fit(&self.last_object).map_or_else(Kernel::default, |fit| {
            let radius = self.squares.residual_norm() * (1.0 - fit.leverage).max(0.0).sqrt();
            sphere_kernel(fit.centre + self.squares.label_origin(), radius, self.freedom())
        }))
    }

    fn is_degenerate(&self) -> bool {
        self.degenerate
    }
}

impl Storable for GaussLinear {
    fn is_sound(&self) -> bool {
        self.squares.is_sound() && self.squares.check(&self.last_object).is_ok()
    }

    fn grown_bytes(&self) -> usize {
        self.squares.bytes()
    }
}
