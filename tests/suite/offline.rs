//! Compiles the GPU main loops with no GPU: for NVIDIA with clang and ptxas, and for AMD with clang.
//! The plans that would run by default must not spill registers.

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;

use MIOpen::conv::{Direction, Window};
use MIOpen::gemm::{Gemm, Geometry};
use MIOpen::runtime::{Capabilities, Dialect, Launch, Program};
use MIOpen::solver::{Problem, Request, candidates};
use MIOpen::tensor::DataType;

use crate::common::Layout;
use crate::conv::Layer;
use crate::devices::{h100, mi100};

fn output_of(command: &mut Command) -> String {
    let done = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let said = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
    assert!(done.status.success(), "{command:?}: {said}");
    said
}

fn assembly(program: &Program, device: &Capabilities, folder: &Path, target: &str, library: &str) -> String {
    let (source, assembly) = (folder.join("kernel.cl"), folder.join("kernel.s"));
    std::fs::write(&source, include_str!("offline_prelude.cl").to_owned() + &program.source(device)).unwrap();
    let options =
        format!("-cl-std=CL1.2 -O3 -S -w {target} -Xclang -mlink-builtin-bitcode -Xclang /usr/lib/clc/{library}.bc");
    output_of(Command::new("clang-19").args(options.split(' ')).arg(&source).arg("-o").arg(&assembly));
    std::fs::read_to_string(assembly).unwrap()
}

/// Says what is wrong with the program's use of registers, if anything.
fn nvidia_fault(launch: &Launch, device: &Capabilities, folder: &Path) -> Option<String> {
    let program = &launch.program;
    let (major, minor) = device.nvidia.unwrap();
    let target = format!("-target nvptx64-nvidia-nvcl -march=sm_{major}{minor} -Xclang -target-feature -Xclang +ptx85");
    let ptx = assembly(program, device, folder, &target, "nvptx64--nvidiacl");
    // NVIDIA's compiler passes the group size on to ptxas, and clang does not.
    let ptx = ptx.replace("\n)\n{", &format!("\n)\n.reqntid {}\n{{", launch.group_size[0]));
    let ptx = if program.dialect == Dialect::Sm90a { Program::retarget(&ptx) } else { ptx };
    // Unlike the OpenCL driver, ptxas holds the plain targets to 48 KiB of local memory.
    let shrunk = |line: &str| match line.split_once("_shared[") {
        Some((declaration, _)) if line.contains(".shared .align") => format!("{declaration}_shared[1024];\n"),
        // The true size would have told it that groups do not share a multiprocessor.
        _ if line.starts_with(".reqntid") => format!("{line}.minnctapersm 1\n"),
        _ => line.into(),
    };
    let ptx = if major == 9 { ptx } else { ptx.split_inclusive('\n').map(shrunk).collect() };
    std::fs::write(folder.join("kernel.ptx"), ptx).unwrap();
    let chip = format!("-arch=sm_{major}{minor}{}", if major == 9 { "a" } else { "" });
    let report = output_of(Command::new("ptxas").args(["-v", &chip, "kernel.ptx"]).current_dir(folder));
    (!report.contains(" 0 bytes spill stores") || report.contains("Performance Loss")).then_some(report)
}

fn amd_fault(launch: &Launch, device: &Capabilities, folder: &Path) -> Option<String> {
    let text =
        assembly(&launch.program, device, folder, "-target amdgcn-amd-amdhsa -mcpu=gfx908 -nogpulib", "amdgcn--amdhsa");
    text.lines().find(|line| line.contains(".vgpr_spill_count:") && !line.ends_with(" 0")).map(String::from)
}

fn default_programs<P: Problem>(problem: &P, device: &Capabilities, solver_prefix: &str) -> Vec<(String, Launch)> {
    let all = candidates(problem, device, &Request::default()).unwrap();
    let best = all.into_iter().find(|candidate| candidate.solver.name().starts_with(solver_prefix));
    let describe = |variant: &str| format!("{problem}: {solver_prefix} {variant}");
    best.iter()
        .flat_map(|best| best.plan.launches.iter().map(|launch| (describe(&best.plan.variant), launch.clone())))
        .collect()
}

fn assert_clean(
    device: &Capabilities,
    solver_prefix: &str,
    fault: fn(&Launch, &Capabilities, &Path) -> Option<String>,
) {
    let mut programs = Vec::new();
    for data_type in [DataType::F32, DataType::F16, DataType::F64] {
        for (transposed, lengths) in
            [([false; 2], [4096; 3]), ([true; 2], [4097, 4095, 4099]), ([true, false], [4096, 32, 4096])]
        {
            let gemm = Gemm::new(Geometry::packed(data_type, true, transposed, lengths)).unwrap();
            programs.extend(default_programs(&gemm, device, solver_prefix));
        }
    }
    for layout in [Layout::ChannelsFirst, Layout::ChannelsLast] {
        let layer = Layer {
            layouts: [layout; 3],
            ..Layer::new([64, 128, 28, 28], [128, 3, 3], Window { pad: 1, ..Window::UNIT })
        };
        for direction in [Direction::Forward, Direction::BackwardWeights] {
            programs.extend(default_programs(&layer.problem(direction), device, solver_prefix));
        }
    }
    let odd = Gemm::new(Geometry::packed(DataType::Bf16, true, [true, false], [129, 61, 20_001])).unwrap();
    programs.extend(default_programs(&odd, device, solver_prefix));
    let (folder, mut seen) = (tempfile::tempdir().unwrap(), HashSet::new());
    programs.retain(|(_, launch)| seen.insert(launch.program.clone()));
    let faults = programs.iter().filter_map(|(name, launch)| {
        Some(format!("{name}: {}\n{}", launch.program.file, fault(launch, device, folder.path())?))
    });
    let faults: Vec<_> = faults.collect();
    assert!(!programs.is_empty() && faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
#[ignore = "needs clang-19, libclc-19 and ptxas"]
fn wgmma_kernels_compile_without_spills() {
    assert_clean(&h100(), "Wgmma", nvidia_fault);
}

#[test]
#[ignore = "needs clang-19, libclc-19 and ptxas"]
fn mma_kernels_compile_without_spills() {
    assert_clean(&h100(), "Mma", nvidia_fault);
    let a100 = Capabilities { name: "A100".into(), compute_units: 108, nvidia: Some((8, 0)), ..h100() };
    assert_clean(&a100, "Mma", nvidia_fault);
}

#[test]
#[ignore = "needs clang-19 and libclc-19"]
fn portable_kernels_compile_for_amd_without_spills() {
    assert_clean(&mi100(), "Portable", amd_fault);
}
