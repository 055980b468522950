//! The cost of one case, through the real binary: `cargo bench --bench cases`.

#[path = "../tests/suite/support.rs"]
mod support;

use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};
use support::Sandbox;

/// The time for `count` more cases than one, so that the run's own start and end are left out.
fn time_cases(sandbox: &Sandbox, fixture: &str, count: u64) -> Duration {
    let run = |repeat: u64| {
        let report = sandbox.run(&["--fixture", fixture, "--jobs", "1", "--repeat", &repeat.to_string()]);
        assert_eq!(report.code, Some(0), "{}", report.shown);
        Duration::from_millis(report.json["durationMs"].as_u64().unwrap())
    };
    let cases = count.clamp(500, 5000);
    run(cases + 1).saturating_sub(run(1)).mul_f64(count as f64 / cases as f64)
}

fn cases(criterion: &mut Criterion) {
    let sandbox = Sandbox::new();
    // Each of these fixtures has one scenario. The first is `unsupported`, so it never reaches the runner.
    for (name, fixture) in
        [("the guest alone", "argv-literal"), ("one session, one command, one probe", "shell-dialect")]
    {
        criterion.bench_function(name, |bencher| bencher.iter_custom(|count| time_cases(&sandbox, fixture, count)));
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(1)).measurement_time(Duration::from_secs(2));
    targets = cases
}
criterion_main!(benches);
