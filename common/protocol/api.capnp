@0x9840b035d02b6867;

# The twin of common/protocol/api.h. Only ever add to it.

using Accounting = import "/common/protocol/accounting.capnp";
using Cxx = import "/capnp/c++.capnp";
using Diagnostics = import "/common/protocol/diagnostics.capnp";
using Overview = import "/common/protocol/overview.capnp";
using Model = import "/common/protocol/model.capnp";
using Streams = import "/common/protocol/streams.capnp";

$Cxx.namespace("allot::api::schema");

struct Done {}

struct Submitted {
  ids @0 :List(UInt64);
  queue @1 :Data;
  warnings @2 :List(Data);
  incomplete @3 :Bool;
  nextId @4 :UInt64;
  earliestStart @5 :Model.Number;
}

struct Submit {
  key @0 :Data;
  submission @1 :Model.Submission;
  checkOnly @2 :Bool;
  jobsBefore @3 :UInt32;
  jobsAfter @4 :UInt32;
  needs @5 :UInt64;
  fingerprint @6 :Data;
}

enum Detail {
  tasks @0;
  summary @1;
}

struct JobPage {
  jobs @0 :List(Model.JobView);
  unknown @1 :List(Model.JobRef);
  moreFrom @2 :Model.Number;
  pruned @3 :List(Model.JobRef);
  waiting @4 :List(Model.WaitingJob);
}

enum Stage {
  active @0;
  running @1;
  pending @2;
  held @3;
  ended @4;
}

struct ListJobs {
  jobs @0 :List(Model.JobRef);
  finishedSince @1 :Model.Number;
  users @2 :List(Data);
  names @3 :List(Data);
  detail @4 :Detail;
  from @5 :UInt64;
  stage @6 :Stage;
  queue @7 :Data;
  node @8 :Data;
  search @9 :Data;
  most @10 :UInt32;
  brief @11 :Bool;
}

struct AttemptPage {
  attempts @0 :List(Model.TaskView);
  moreFrom @1 :Model.RunId;
}

struct ListAttempts {
  from @0 :Model.RunId;
  end @1 :UInt64;
}

enum Action {
  cancel @0;
  hold @1;
  release @2;
  requeue @3;
  signal @4;
  suspend @5;
  resume @6;
  extend @7;
}

enum SignalTarget {
  everything @0;
  script @1;
  steps @2;
}

struct Verdict {
  job @0 :Model.JobRef;
  error @1 :Model.Error;
  waiting @2 :UInt64;
  running @3 :UInt64;
  delay @4 :Data;
}

struct Verdicts {
  verdicts @0 :List(Verdict);
}

struct Control {
  action @0 :Action;
  jobs @1 :List(Model.JobRef);
  signal @2 :UInt32;
  target @3 :SignalTarget;
  force @4 :Bool;
  thenHold @5 :Bool;
  onlyFailed @6 :Bool;
  memory @7 :Model.Number;
  timeLimit @8 :Model.Number;
  extension @9 :Int64;
}

struct EditJob {
  job @0 :Model.JobRef;
  name @1 :Data;
  account @2 :Data;
  demand @3 :Model.Demand;
  timeLimit @4 :Model.Number;
  priority @5 :Model.Number;
  begin @6 :Model.Number;
  dependencies @7 :List(Model.Dependency);
  arrayLimit @8 :Model.Number;
  labels @9 :List(Model.Label);
}

enum Until {
  started @0;
  finished @1;
}

struct Awaited {
  reached @0 :Bool;
}

struct Await {
  jobs @0 :List(Model.JobRef);
  until @1 :Until;
  timeout @2 :Model.Number;
}

struct Explain {
  job @0 :Model.JobRef;
}

struct ReadPayload {
  job @0 :UInt64;
}

struct RenewLease {
  job @0 :UInt64;
  takesNotices @1 :Bool;
}

struct Finish {
  job @0 :UInt64;
  outcome @1 :Model.Outcome;
}

struct OpenStep {
  task @0 :UInt64;
  request @1 :Model.StepRequest;
}

struct ResumeStep {
  layout @0 :Model.StepLayout;
}

struct EndStep {
  step @0 :Model.StepKey;
  outcome @1 :Model.Outcome;
}

struct StopStep {
  job @0 :Model.JobRef;
  step @1 :UInt32;
  signal @2 :UInt32;
}

struct StepPage {
  steps @0 :List(Model.StepView);
  moreFrom @1 :Model.StepKey;
}

struct ListSteps {
  from @0 :Model.StepKey;
  end @1 :UInt64;
}

struct StepTraffic {
  node @0 :Data;
  bytes @1 :Data;
}

struct StepNodeBack {
  node @0 :Data;
  absence @1 :Data;
}

struct JobNotice {
  text @0 :Data;
}

struct StepEnded {
  outcome @0 :Model.Outcome;
}

struct ClusterInfo {
  name @0 :Data;
  masterHost @1 :Data;
  caller @2 :Model.User;
  callerIsAdmin @3 :Bool;
  windows @4 :List(Model.Window);
  now @5 :Int64;
  bookings @6 :List(Model.Window);
}

struct DescribeCluster {}

struct NodeList {
  nodes @0 :List(Model.NodeView);
  counted @1 :List(Model.Count);
  freeCounted @2 :List(Model.Count);
  pair @3 :Overview.PairView;
}

struct ListNodes {}

struct ShareList {
  shares @0 :List(Model.ShareView);
}

struct ListShares {
  whatIf @0 :Data;
}

struct SiteText {
  text @0 :Data;
  revision @1 :UInt64;
}

struct ReadSite {}

struct SiteChanges {
  changes @0 :List(Data);
  stranded @1 :List(Model.Stranded);
  moreStranded @2 :UInt64;
}

struct ApplySite {
  text @0 :Data;
  basedOn @1 :Model.Number;
  dryRun @2 :Bool;
}

struct Drain {
  nodes @0 :List(Data);
  reason @1 :Data;
}

struct Resume {
  nodes @0 :List(Data);
}

struct RemoveNodes {
  nodes @0 :List(Data);
}

struct AddWindow {
  window @0 :Model.Window;
}

struct Booked {
  booking @0 :Model.Window;
  warnings @1 :List(Data);
}

struct AddBooking {
  booking @0 :Model.Window;
}

struct RemoveWindow {
  id @0 :UInt32;
}

struct IssuedToken {
  token @0 :Data;
  expires @1 :Int64;
  listeningOn @2 :Data;
  id @3 :Data;
}

struct IssueToken {
  lifetime @0 :Int64;
  local @1 :Bool;
  listen @2 :Data;
  host @3 :Data;
  forUser @4 :Data;
  standby @5 :Bool;
}

struct TokenView {
  id @0 :Data;
  expires @1 :Int64;
  local @2 :Bool;
  onlyUser @3 :Model.Number;
  onlyNode @4 :Data;
  standby @5 :Bool;
}

struct TokenList {
  tokens @0 :List(TokenView);
  listeningOn @1 :Data;
}

struct ListTokens {}

struct RevokeTokens {
  ids @0 :List(Data);
  all @1 :Bool;
}

struct ClosePort {}

struct Promoted {
  account @0 :Data;
}

struct Promote {
  force @0 :Bool;
}

struct RemoveStandby {}

struct BackupPiece {
  bytes @0 :Data;
  last @1 :Bool;
}

struct ReadBackup {
  offset @0 :UInt64;
}

struct ApiTokenView {
  id @0 :Data;
  user @1 :Data;
  issued @2 :Int64;
  expires @3 :Int64;
  signsIn @4 :Bool;
  home @5 :Data;
}

struct IssuedApiToken {
  token @0 :Data;
  view @1 :ApiTokenView;
}

struct IssueApiToken {
  lifetime @0 :Int64;
  signsIn @1 :Bool;
  home @2 :Data;
}

struct ApiTokenList {
  tokens @0 :List(ApiTokenView);
}

struct ListApiTokens {
  ofEveryone @0 :Bool;
}

struct RevokeApiTokens {
  tokens @0 :List(Data);
  allOwn @1 :Bool;
}

struct Identity {
  user @0 :Model.User;
  admin @1 :Bool;
  cluster @2 :Data;
  token @3 :ApiTokenView;
}

struct Identify {}

struct AwaitTokenEnd {}

struct Request {
  version @0 :UInt32;
  body :union {
    submit @1 :Submit;
    listJobs @2 :ListJobs;
    control @3 :Control;
    editJob @4 :EditJob;
    await @5 :Await;
    explain @6 :Explain;
    readPayload @7 :ReadPayload;
    renewLease @8 :RenewLease;
    finish @9 :Finish;
    openStep @10 :OpenStep;
    resumeStep @11 :ResumeStep;
    stepTraffic @12 :StepTraffic;
    describeCluster @13 :DescribeCluster;
    listNodes @14 :ListNodes;
    listShares @15 :ListShares;
    readSite @16 :ReadSite;
    applySite @17 :ApplySite;
    drain @18 :Drain;
    resume @19 :Resume;
    removeNodes @20 :RemoveNodes;
    addWindow @21 :AddWindow;
    removeWindow @22 :RemoveWindow;
    issueToken @23 :IssueToken;
    diagnose @24 :Diagnostics.Diagnose;
    readOverview @25 :Overview.ReadOverview;
    retired @26 :Void;
    readHistory @27 :Overview.ReadHistory;
    openDashboard @28 :Overview.OpenDashboard;
    closeDashboard @29 :Overview.CloseDashboard;
    readBackup @30 :ReadBackup;
    readUsage @31 :Accounting.ReadUsage;
    readEvents @32 :Accounting.ReadEvents;
    listAttempts @33 :ListAttempts;
    listTokens @34 :ListTokens;
    revokeTokens @35 :RevokeTokens;
    closePort @36 :ClosePort;
    endStep @37 :EndStep;
    stopStep @38 :StopStep;
    listSteps @39 :ListSteps;
    addBooking @40 :AddBooking;
    openStream @41 :Streams.OpenStream;
    readJobUsage @42 :Overview.ReadJobUsage;
    issueApiToken @43 :IssueApiToken;
    listApiTokens @44 :ListApiTokens;
    revokeApiTokens @45 :RevokeApiTokens;
    identify @46 :Identify;
    awaitTokenEnd @47 :AwaitTokenEnd;
    promote @49 :Promote;
    removeStandby @50 :RemoveStandby;
  }
  token @48 :Data;
}

struct Response {
  body :union {
    error @0 :Model.Error;
    done @1 :Done;
    submitted @2 :Submitted;
    jobPage @3 :JobPage;
    verdicts @4 :Verdicts;
    awaited @5 :Awaited;
    explanation @6 :Model.Explanation;
    payload @7 :Model.Payload;
    stepLayout @8 :Model.StepLayout;
    stepTraffic @9 :StepTraffic;
    stepNodeBack @10 :StepNodeBack;
    stepEnded @11 :StepEnded;
    clusterInfo @12 :ClusterInfo;
    nodeList @13 :NodeList;
    shareList @14 :ShareList;
    siteText @15 :SiteText;
    siteChanges @16 :SiteChanges;
    window @17 :Model.Window;
    issuedToken @18 :IssuedToken;
    diagnosis @19 :Diagnostics.Diagnosis;
    overview @20 :Overview.Overview;
    retired @21 :Void;
    history @22 :Overview.History;
    dashboard @23 :Overview.Dashboard;
    dashboardClosed @24 :Overview.DashboardClosed;
    backupPiece @25 :BackupPiece;
    usagePage @26 :Accounting.UsagePage;
    eventPage @27 :Accounting.EventPage;
    attemptPage @28 :AttemptPage;
    tokenList @29 :TokenList;
    stepPage @30 :StepPage;
    booked @31 :Booked;
    jobNotice @32 :JobNotice;
    streamPass @33 :Streams.StreamPass;
    jobUsage @34 :Overview.JobUsage;
    issuedApiToken @35 :IssuedApiToken;
    apiTokenList @36 :ApiTokenList;
    identity @37 :Identity;
    promoted @38 :Promoted;
  }
}
