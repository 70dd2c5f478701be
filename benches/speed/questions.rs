//! Asking a stream that has learned little, and one that has learned much.

use crate::harness::{Service, named};
use crate::inputs::{Input, batches};
use crate::timing::{Spread, heading, row};
use portent::model::Model;
use portent::observation::Observation;
use portent::projection::{self, Request};
use serde_json::json;
use std::hint::black_box;

const PAGE: usize = 100;

#[derive(Clone, Copy)]
enum Question {
    Next,
    Runs,
    Reasons,
    Chance,
    Situations,
    Tracks,
    Fluents,
    Episodes,
    Projection,
    Decision,
}

pub fn run(word: &str) {
    use Question::*;
    heading(
        "Median microseconds for a question, after so many observations. The command line's has the start of a process.",
        &["Question", "Observations", "Library", "HTTP", "99%", "WebSocket", "Command line"],
    );
    for (input, questions) in [
        ("dungeon", &[Next, Runs, Reasons, Chance, Situations][..]),
        ("5,000 predicates", &[Next, Runs, Reasons]),
        ("12 arguments", &[Next, Runs, Reasons]),
        ("20,000 tracks", &[Next, Tracks]),
        ("robot", &[Next, Fluents, Episodes, Projection]),
        ("1,000 sensors", &[Next, Fluents, Episodes, Projection]),
        ("orbits", &[Projection]),
        ("8 features", &[Projection]),
        ("200 features", &[Projection]),
        ("duels", &[Projection, Decision]),
    ] {
        if input.contains(word) {
            time(&Input::named(input), questions);
        }
    }
}

fn time(input: &Input, questions: &[Question]) {
    let (mut model, service, mut records) = (input.model(), Service::start(), (input.make)());
    for size in input.sizes() {
        let mut more = Vec::from_iter(records.by_ref().take(size.saturating_sub(model.seq() as usize)));
        while more.last().is_none_or(|last| last.end.is_some()) {
            more.extend(records.next());
        }
        more.iter().for_each(|record| _ = model.observe(record, 0));
        input.post(&service, "s", &batches(&more));
        for question in questions {
            question.time(input.name, &model, &service, &more[more.len() - 1]);
        }
    }
}

impl Question {
    /// On the track of the last observation.
    fn time(self, input: &str, model: &Model, service: &Service, last: &Observation) {
        let ((name, route), track) = (self.name_and_route(), last.track.as_str());
        let path = if route.ends_with(['?', '&']) { format!("s/{route}track={track}") } else { format!("s/{route}") };
        let data = match self {
            Self::Decision => json!({"values": named(&last.frame().unwrap().values)}),
            _ => json!({"steps": 20, "track": track}),
        };
        let library = Spread::repeating(|| self.ask(model, last));
        let http = Spread::repeating(|| {
            let reply = match self {
                Self::Decision => service.send("POST", "s/decision", &[], data.to_string()),
                _ => service.send("GET", &path, &[], ""),
            };
            assert_eq!(reply.status, 200, "{}", reply.text);
        });
        let socket = matches!(self, Self::Projection | Self::Decision).then(|| {
            let (mut socket, kind) = (service.socket("s/ws"), route.split('?').next());
            let message = json!({"type": kind, "data": data}).to_string();
            Spread::repeating(|| _ = socket.0.send(message.as_str().into()).and_then(|()| socket.0.read()).unwrap())
        });
        let command = self.flags().map(|flags| {
            let args = [&["predict", "s", "--json", "--track", track], flags].concat();
            Spread::repeating(|| _ = service.run(&args, "").unwrap())
        });
        let figures = [model.seq() as f64, library.at(50), http.at(50), http.at(99)].map(Some);
        row(&format!("{input}: {name}"), figures.into_iter().chain([socket, command].map(|it| Some(it?.at(50)))));
    }

    /// A route that ends in `?` or `&` takes the track.
    fn name_and_route(self) -> (&'static str, &'static str) {
        match self {
            Self::Next => ("predictions", "predictions?"),
            Self::Runs => ("runs of 10", "predictions?steps=10&"),
            Self::Reasons => ("explanations", "predictions?explain=true&"),
            Self::Chance => ("a chance", "chance?atom=(die%20%3F)&within=5&"),
            Self::Situations => ("100 situations", "situations"),
            Self::Tracks => ("100 tracks", "tracks"),
            Self::Fluents => ("fluents", "fluents"),
            Self::Episodes => ("100 episodes", "episodes"),
            Self::Projection => ("20 steps", "projection?steps=20&"),
            Self::Decision => ("a decision", "decision"),
        }
    }

    /// Of `portent predict`, if it offers the question.
    fn flags(self) -> Option<&'static [&'static str]> {
        match self {
            Self::Next => Some(&[]),
            Self::Runs => Some(&["--steps", "10"]),
            Self::Reasons => Some(&["--explain"]),
            Self::Projection => Some(&["--project", "20"]),
            _ => None,
        }
    }

    fn ask(self, model: &Model, last: &Observation) {
        let track = last.track.as_str();
        match self {
            Self::Next => use_all(model.outlook(track).predictions(5, None)),
            Self::Runs => use_all(model.outlook(track).sequences(5, 10)),
            Self::Reasons => {
                let outlook = model.outlook(track);
                use_all(outlook.explanations(outlook.predictions(5, None).iter().map(|it| &it.percept)));
            }
            Self::Chance => use_all([model.inquire(&"(die ?)".parse().unwrap(), Some(5.0)).chance(track)]),
            Self::Situations => use_all(model.situations(0)),
            Self::Tracks => use_all(model.tracks(0)),
            Self::Fluents => use_all(model.fluents().fluents()),
            Self::Episodes => {
                let segmentation = model.segmentation(None, None).unwrap();
                use_all(segmentation.spans().enumerate().map(|(place, _)| segmentation.episode(place)));
            }
            Self::Projection => use_all([model.project(Some(track), &[], &projection::Question::steps(20)).unwrap()]),
            Self::Decision => {
                let request = Request { values: last.frame().unwrap().values.clone(), ..Request::default() };
                use_all([model.decide(None, &request, None).unwrap()]);
            }
        }
    }
}

/// Up to a page of them.
fn use_all<T>(items: impl IntoIterator<Item = T>) {
    items.into_iter().take(PAGE).for_each(|item| drop(black_box(item)));
}
