//! Generates the messages and the clients from the contract. protox stands in for protoc.

const PROTOS: &str = "../../../protos";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo:rerun-if-changed={PROTOS}");
    let files = protox::compile(["qagym/v1/env.proto", "qagym/v1/grader.proto", "qagym/v1/exam.proto"], [PROTOS])?;
    tonic_prost_build::configure().build_server(false).build_transport(false).compile_fds(files)?;
    Ok(())
}
