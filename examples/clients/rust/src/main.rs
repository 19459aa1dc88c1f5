//! Plays one `fix_bboxes` episode on the env service's stream, and has the grader score it.
//!
//! Usage: qagym-client [ENV_ADDRESS [GRADER_ADDRESS]], with any bearer token in QAGYM_TOKEN.
//!        qagym-client sit [EXAM_ADDRESS] sits an exam, with the candidate's token there.

mod agent;
mod exam;

#[allow(clippy::all, dead_code)]
mod pb {
    tonic::include_proto!("qagym.v1");
}

use std::{env, error::Error, process::ExitCode, time::Duration};

use pb::{command::Kind, env_service_client::EnvServiceClient, grader_service_client::GraderServiceClient};
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{transport::Channel, Request, Status};

type Fallible<T> = Result<T, Box<dyn Error>>;

const DEADLINE: Duration = Duration::from_secs(30);

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let argument = |at: usize, usual| arguments.get(at).map_or(usual, String::as_str);
    let outcome = match argument(0, "127.0.0.1:50051") {
        "sit" => exam::sit(argument(1, "127.0.0.1:50053")).await,
        env_address => play_and_grade(env_address, argument(1, "127.0.0.1:50052")).await,
    };
    match outcome {
        Ok(result) => {
            println!("{result}");
            ExitCode::SUCCESS
        }
        Err(error) => {
            let status = error.downcast_ref::<Status>();
            eprintln!("Error: {}", status.map_or(error.to_string(), |s| format!("{:?}: {}", s.code(), s.message())));
            ExitCode::FAILURE
        }
    }
}

async fn play_and_grade(env_address: &str, grader_address: &str) -> Fallible<String> {
    let run = async { grade(grader_address, play(env_address).await?).await };
    let score = tokio::time::timeout(DEADLINE, run).await.map_err(|_| format!("no result within {DEADLINE:?}"))??;
    Ok(format!("score {}\n{}", score.score(), score.feedback))
}

async fn play(address: &str) -> Fallible<pb::Trajectory> {
    let (requests, outgoing) = mpsc::unbounded_channel();
    let send = |kind| {
        let command = pb::Command { episode_id: Some(0), kind: Some(kind) };
        requests.send(pb::PlayRequest { commands: vec![command] })
    };
    let start = pb::Start { task: "fix_bboxes".into(), seed: Some(7), ..Default::default() };
    // Queued before the call, which returns only once the service has begun to answer.
    send(Kind::Reset(pb::Reset { start: Some(start), ..Default::default() }))?;
    let request = with_token(UnboundedReceiverStream::new(outgoing))?;
    let mut responses = EnvServiceClient::new(connect(address).await?).play(request).await?.into_inner();

    while let Some(response) = responses.message().await? {
        for result in response.results {
            if let Some(error) = result.error {
                return Err(error.message.into());
            }
            let observation = result.observation.unwrap_or_default();
            if let Some(reward) = result.reward {
                println!("step {} reward {reward}", observation.step_count);
            }
            if let Some(trajectory) = result.trajectory {
                return Ok(trajectory);
            }
            let Some(pb::observation::Kind::Annotation(seen)) = observation.kind else {
                return Err("the observation has no annotations".into());
            };
            let action = agent::select_action(&seen, observation.step_count as usize);
            send(Kind::Step(pb::Action { kind: Some(action), ..Default::default() }))?;
        }
    }
    Err("the env service ended the stream before the episode".into())
}

async fn grade(address: &str, trajectory: pb::Trajectory) -> Fallible<pb::Score> {
    let request = with_token(pb::GradeRequest { trajectories: vec![trajectory], ..Default::default() })?;
    let mut response = GraderServiceClient::new(connect(address).await?).grade(request).await?.into_inner();
    match response.results.pop().and_then(|graded| graded.outcome) {
        Some(pb::graded::Outcome::Score(score)) => Ok(score),
        Some(pb::graded::Outcome::Error(error)) => Err(error.message.into()),
        None => Err("the grader gave no result".into()),
    }
}

async fn connect(address: &str) -> Fallible<Channel> {
    let endpoint = Channel::from_shared(format!("http://{address}"))
        .map_err(|_| format!("{address:?} is not an address; give HOST:PORT"))?;
    Ok(endpoint.connect().await.map_err(|_| format!("cannot connect to {address}; is the service running?"))?)
}

fn with_token<T>(message: T) -> Fallible<Request<T>> {
    let mut request = Request::new(message);
    if let Some(token) = env::var("QAGYM_TOKEN").ok().filter(|token| !token.is_empty()) {
        request.metadata_mut().insert("authorization", format!("Bearer {token}").parse()?);
    }
    Ok(request)
}
