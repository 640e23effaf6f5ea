#pragma once

#include "master/core/cluster.h"

// An `answer` for each request of common/protocol/api.h. One that returns no value replies later, or not at all. One
// that fails has changed nothing.
namespace allot {

struct Call {
  Cluster& cluster;
  const Caller& caller;
  Time now;
};

// submit.cpp
Result<api::Submitted> answer(const Call& call, api::Submit request);
// Once a turn, for the large submissions that have been accepted.
void enqueue_a_piece(Cluster& cluster, Time now);

// edit.cpp
Result<api::Done> answer(const Call& call, const api::EditJob& request);

// control.cpp
Result<api::Verdicts> answer(const Call& call, const api::Control& request);

// listing.cpp
Result<api::JobPage> answer(const Call& call, const api::ListJobs& request);

// queries.cpp
Result<> answer(const Call& call, const api::Await& request);
Result<Explanation> answer(const Call& call, const api::Explain& request);
Result<Payload> answer(const Call& call, const api::ReadPayload& request);
Result<api::ClusterInfo> answer(const Call& call, const api::DescribeCluster& request);
Result<api::NodeList> answer(const Call& call, const api::ListNodes& request);
Result<api::ShareList> answer(const Call& call, const api::ListShares& request);
Result<api::SiteText> answer(const Call& call, const api::ReadSite& request);

// examine.cpp
Result<> answer(const Call& call, const checkup::Examine& request);

// overview.cpp
Result<api::Overview> answer(const Call& call, const api::ReadOverview& request);
Result<api::History> answer(const Call& call, const api::ReadHistory& request);

// briefs.cpp
Result<api::BriefPage> answer(const Call& call, const api::ListBriefs& request);

// dashboard.cpp
Result<api::Dashboard> answer(const Call& call, const api::OpenDashboard& request);
Result<api::DashboardClosed> answer(const Call& call, const api::CloseDashboard& request);

// usage.cpp
Result<api::UsagePage> answer(const Call& call, const api::ReadUsage& request);

// events.cpp
Result<> answer(const Call& call, const api::ReadEvents& request);

// interactive.cpp
Result<api::Done> answer(const Call& call, const api::Attend& request);
Result<api::Done> answer(const Call& call, const api::Finish& request);
Result<> answer(const Call& call, const api::OpenStep& request);
Result<api::Done> answer(const Call& call, const api::ResumeStep& request);
Result<> answer(const Call& call, api::StepTraffic request);

// admin.cpp
Result<api::SiteChanges> answer(const Call& call, const api::ApplySite& request);
Result<api::Done> answer(const Call& call, const api::Drain& request);
Result<api::Done> answer(const Call& call, const api::Resume& request);
Result<api::Done> answer(const Call& call, const api::RemoveNodes& request);
Result<Window> answer(const Call& call, const api::AddWindow& request);
Result<api::Done> answer(const Call& call, const api::RemoveWindow& request);
Result<api::IssuedToken> answer(const Call& call, const api::IssueToken& request);

// backup.cpp
Result<api::BackupPiece> answer(const Call& call, const api::ReadBackup& request);

}  // namespace allot
