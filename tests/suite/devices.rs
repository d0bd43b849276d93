//! Devices that need not be present: solvers plan for them all the same.

use MIOpen::runtime::Capabilities;

pub fn h100() -> Capabilities {
    Capabilities {
        name: "H100".into(),
        is_cpu: false,
        compute_units: 132,
        clock_hz: 1.98e9,
        max_work_group: 1024,
        local_bytes: 48 << 10,
        max_buffer_bytes: 20 << 30,
        vector_width: 1,
        has_f64: true,
        nvidia: Some((9, 0)),
        driver: "580.0".into(),
    }
}

pub fn mi100() -> Capabilities {
    Capabilities {
        name: "gfx908".into(),
        compute_units: 120,
        clock_hz: 1.5e9,
        max_work_group: 256,
        local_bytes: 64 << 10,
        nvidia: None,
        ..h100()
    }
}
