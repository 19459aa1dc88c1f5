//! Sits one attempt at an exam. Run again after an interruption, it goes on with the same attempt.

use std::time::Duration;

use tonic::Code;

use crate::pb::{self, action, exam_service_client::ExamServiceClient, next_response::Outcome, observation};
use crate::{agent, connect, with_token, Fallible, DEADLINE};

const TRIES: u32 = 60;

/// Any call is safe to repeat, so it is sent again while the host is busy or has an outage.
macro_rules! call {
    ($exam:ident.$method:ident($message:expr)) => {{
        let mut tries = 0;
        loop {
            let mut request = with_token($message)?;
            request.set_timeout(DEADLINE);
            tries += 1;
            match $exam.$method(request).await {
                Err(status) if tries < TRIES && passes(status.code()) => {
                    tokio::time::sleep(Duration::from_secs(1)).await
                }
                reply => break reply?.into_inner(),
            }
        }
    }};
}

pub async fn sit(address: &str) -> Fallible<String> {
    let mut exam = ExamServiceClient::new(connect(address).await?);
    let status = call!(exam.begin(pb::BeginRequest {})).status.unwrap_or_default();
    println!("attempt {} of {}", status.attempt, status.attempts_allowed);

    while let Some(Outcome::Episode(opened)) = call!(exam.next(pb::NextRequest {})).outcome {
        let (episode, mut seen) = (opened.episode, opened.observation.unwrap_or_default());
        loop {
            let Some(kind) = select_action(&seen) else {
                call!(exam.leave(pb::LeaveRequest { episode: episode.clone() }));
                break;
            };
            let action = Some(pb::Action { kind: Some(kind), ..Default::default() });
            let step = pb::StepRequest { episode: episode.clone(), step: Some(seen.step_count), action };
            let after = call!(exam.step(step.clone()));
            if after.done {
                break;
            }
            seen = after.observation.unwrap_or_default();
        }
    }
    let score = call!(exam.finish(pb::FinishRequest {})).status.and_then(|status| status.score);
    Ok(format!("score {}", score.map_or("not ready".into(), |score| score.to_string())))
}

/// Described scenes go to the agent, and a question gets its context's first word. Anything else is left.
fn select_action(seen: &pb::Observation) -> Option<action::Kind> {
    match seen.kind.as_ref()? {
        observation::Kind::Annotation(scenes) if !scenes.scene_description.is_empty() => {
            Some(agent::select_action(scenes, seen.step_count as usize))
        }
        observation::Kind::TextQa(asked) => {
            let answer = asked.context.split(' ').next().unwrap_or_default().into();
            Some(action::Kind::Answer(pb::Answer { answer }))
        }
        _ => None,
    }
}

fn passes(code: Code) -> bool {
    matches!(code, Code::Unavailable | Code::ResourceExhausted | Code::Unknown | Code::Cancelled)
}
