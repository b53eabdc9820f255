//! Asks a provider which models it has, and what it knows of one.

use super::{
    endpoint::{Endpoint, json_from},
    model_list::ModelList,
};
use crate::{
    backend::ListedModel,
    catalogue::{Report, shown_window},
    failure::Failure,
};
use async_openai::config::Config;
use reqwest::{Url, header::HeaderMap};
use serde_json::{Value, json};
use std::time::Duration;
use tokio::time::timeout;

const LIST_TIME: Duration = Duration::from_secs(10);
/// A turn waits for a report, and can do without.
const REPORT_TIME: Duration = Duration::from_secs(3);
const MOST_PAGES: usize = 50;
/// A request with this header is in Anthropic's format.
const ANTHROPIC_VERSION: &str = "anthropic-version";

/// Each of these names a window only on a route of its own, and only for a model that is loaded.
const OLLAMA_ROUTES: &[&str] = &["/api/ps"];
const LM_STUDIO_ROUTES: &[&str] = &["/api/v1/models", "/api/v0/models"];

impl Endpoint {
    pub async fn list_models(&self, headers: &HeaderMap) -> Result<Vec<ListedModel>, Failure> {
        Ok(self.all_pages(headers).await?.models())
    }

    pub async fn try_key(&self, headers: &HeaderMap) -> Result<(), Failure> {
        // OpenRouter lists its models for anyone.
        let path = if self.provider.is("openrouter") { "/key" } else { "/models" };
        self.get_json(&self.provider.endpoint(path), headers.clone(), LIST_TIME).await?;
        Ok(())
    }

    /// It is empty if the provider says nothing in time.
    pub async fn report_on(&self, model: &str, headers: &HeaderMap) -> Report {
        let report = timeout(REPORT_TIME, self.ask_about(model, headers)).await;
        report.unwrap_or(Report { loads_on_demand: self.loads_on_demand(), ..Report::default() })
    }

    /// Whether that is known without asking.
    pub fn loads_on_demand(&self) -> bool {
        self.own_routes().is_some()
    }

    fn own_routes(&self) -> Option<&'static [&'static str]> {
        if self.provider.is("ollama") {
            return Some(OLLAMA_ROUTES);
        }
        self.provider.is("lmstudio").then_some(LM_STUDIO_ROUTES)
    }

    async fn ask_about(&self, model: &str, headers: &HeaderMap) -> Report {
        let mut routes = self.own_routes();
        if routes.is_none() {
            let list = self.all_pages(headers).await.unwrap_or_default();
            routes = match list.owner() {
                "library" => Some(OLLAMA_ROUTES),
                "organization_owner" => Some(LM_STUDIO_ROUTES),
                _ => return Report { facts: list.facts_of(model), loads_on_demand: false },
            };
        }

        let origin = self.provider.api_base().trim_end_matches("/v1");
        if self.provider.is_ollamas_cloud(model) {
            let request = self.http.post(format!("{origin}/api/show")).headers(headers.clone());
            let shown = json_from(request.json(&json!({"model": model})), REPORT_TIME).await;
            let mut report = Report::default();
            report.facts.context_tokens = shown_window(&shown.unwrap_or_default());
            return report;
        }

        let mut report = Report { loads_on_demand: true, ..Report::default() };
        for route in routes.unwrap_or_default() {
            let page =
                self.get_json(&format!("{origin}{route}"), headers.clone(), REPORT_TIME).await;
            let mut list = ModelList::default();
            if list.add_page(&page.unwrap_or_default()) {
                report.facts = list.facts_of_named(model);
                break;
            }
        }
        report
    }

    async fn all_pages(&self, headers: &HeaderMap) -> Result<ModelList, Failure> {
        let first_page = Url::parse(&self.provider.endpoint("/models"));
        let mut first_page = first_page.map_err(|error| Failure::new(error.to_string()))?;
        if headers.contains_key(ANTHROPIC_VERSION) {
            first_page.query_pairs_mut().append_pair("limit", "1000");
        }

        let mut list = ModelList::default();
        let mut url = first_page.clone();
        for _ in 0..MOST_PAGES {
            let page = self.get_json(url.as_str(), headers.clone(), LIST_TIME).await?;
            let has_news = list.add_page(&page);
            let next = query_of_next(&page, headers);
            if !has_news || next.is_empty() {
                break;
            }
            url = first_page.clone();
            url.query_pairs_mut().extend_pairs(next);
        }
        Ok(list)
    }
}

/// It is empty after the last page.
fn query_of_next<'a>(page: &'a Value, headers: &HeaderMap) -> Vec<(&'static str, &'a str)> {
    if let Some(token) = page["nextPageToken"].as_str() {
        return vec![("pageToken", token)];
    }
    let last_listed = page["data"].as_array().and_then(|models| models.last()?["id"].as_str());
    let last = page["last_id"].as_str().or(last_listed).filter(|_| page["has_more"] == true);
    match last {
        None => Vec::new(),
        Some(last) if headers.contains_key(ANTHROPIC_VERSION) => vec![("after_id", last)],
        // A gateway may page as OpenAI does, or as Anthropic does.
        Some(last) => vec![("after", last), ("after_id", last)],
    }
}
