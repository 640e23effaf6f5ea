@0xa2048c9de11577ba;

# The twin of common/model, where each field is described. Messages and stored records are both made of these, so
# only ever add to it: never renumber, and never change a type. A new field reads as zero or empty in old data.
# Times and durations are microseconds. Text is Data, because names and paths may hold any bytes.

using Cxx = import "/capnp/c++.capnp";

$Cxx.namespace("allot::schema");

# The default of each field in which a peer states its capabilities: those of release 0.1.0, which states none.
const unstatedCapabilities :UInt64 = 0x7f;

# A number that may be absent.
struct Number {
  value @0 :Int64;
}

struct Real {
  value @0 :Float64;
}

struct Label {
  key @0 :Data;
  value @1 :Data;
}

struct Count {
  key @0 :Data;
  value @1 :Int64;
}

struct Versioned {
  version @0 :UInt32;
}

enum Fault {
  refused @0;
  usage @1;
  notFound @2;
  denied @3;
  unavailable @4;
  finished @5;
}

enum Subject {
  none @0;
  queue @1;
  account @2;
  node @3;
  feature @4;
  resource @5;
  size @6;
  timeLimit @7;
  dependency @8;
  otherSteps @9;
}

struct Error {
  cause @0 :Data;
  remedy @1 :Data;
  fault @2 :Fault;
  subject @3 :Subject;
}

struct RunId {
  task @0 :UInt64;
  attempt @1 :UInt32;
}

struct Resources {
  cpus @0 :Int64;
  memory @1 :Int64;
  gpus @2 :Int64;
  scratch @3 :Int64;
}

struct TaskRange {
  first @0 :UInt64;
  count @1 :UInt64;
}

struct Stride {
  first @0 :UInt32;
  last @1 :UInt32;
  step @2 :UInt32;
  position @3 :UInt32;
}

struct Indices {
  strides @0 :List(Stride);
}

struct Array {
  indices @0 :Indices;
  limit @1 :Number;
  lastHasOwnNumber @2 :Bool;
}

struct JobRef {
  id @0 :UInt64;
  indices @1 :Indices;
}

enum Per {
  node @0;
  task @1;
  cpu @2;
  gpu @3;
  part @4;
}

enum Widening {
  none @0;
  sameTasks @1;
  moreTasks @2;
}

struct Part {
  tasks @0 :UInt32;
  cpusPerTask @1 :Int64;
  minNodes @2 :Number;
  maxNodes @3 :Number;
  tasksPerNode @4 :Number;
  memory @5 :Number;
  memoryPer @6 :Per;
  allMemory @7 :Bool;
  gpus @8 :Int64;
  gpusPer @9 :Per;
  gpuModel @10 :Data;
  scratch @11 :Int64;
  wholeNodes @12 :Bool;
  selector @13 :Data;
  requiredNodes @14 :List(Data);
  excludedNodes @15 :List(Data);
  oneFeatureOf @16 :List(Data);
  wholeCores @17 :Bool;
  mayExceedMemory @18 :Bool;
  widening @19 :Widening;
  queue @20 :Data;
}

struct Demand {
  parts @0 :List(Part);
  partsShareNodes @1 :Bool;
  timeLimit @2 :Number;
  queues @3 :List(Data);
  counted @4 :List(Count);
  modules @5 :List(Data);
  tier @6 :Data;
  booking @7 :Data;
}

struct SoftLimit {
  resource @0 :UInt32;
  value @1 :UInt64;
}

struct Context {
  environment @0 :List(Data);
  loginBasics @1 :Bool;
  umask @2 :UInt32;
  limits @3 :List(SoftLimit);
  variables @4 :List(Label);
  files @5 :List(Label);
  optionalVariables @6 :List(Label);
}

struct Payload {
  script @0 :Data;
  context @1 :Context;
}

enum Program {
  script @0;
  command @1;
  allocation @2;
}

struct WarningSignal {
  signal @0 :UInt32;
  before @1 :Int64;
  scriptOnly @2 :Bool;
}

enum Moment {
  started @0;
  exited @1;
  signalled @2;
  stopped @3;
}

enum Stream {
  output @0;
  error @1;
}

struct Note {
  moment @0 :Moment;
  path @1 :Data;
  text @2 :Data;
  atTimeLimit @3 :Data;
}

struct OldContents {
  written @0 :Number;
}

struct Mount {
  from @0 :Data;
  to @1 :Data;
  readOnly @2 :Bool;
}

struct Container {
  image @0 :Data;
  mounts @1 :List(Mount);
  directory @2 :Data;
  withoutHome @3 :Bool;
  entrypoint @4 :Bool;
}

struct SentFile {
  source @0 :Data;
  name @1 :Data;
  mayComeLater @2 :Bool;
  executable @3 :Bool;
}

enum Pick {
  matching @0;
  required @1;
  optional @2;
  newFiles @3;
}

struct FetchedFiles {
  pick @0 :Pick;
  source @1 :Data;
  target @2 :Data;
}

struct Transfer {
  send @0 :List(SentFile);
  fetch @1 :List(FetchedFiles);
  inPlace @2 :Bool;
  bundle @3 :Data;
}

struct Launch {
  program @0 :Program;
  arguments @1 :List(Data);
  shell @2 :Data;
  scriptPath @3 :Data;
  directory @4 :Data;
  input @5 :Data;
  output @6 :Data;
  error @7 :Data;
  append @8 :Bool;
  variables @9 :List(Label);
  warning @10 :WarningSignal;
  notes @11 :List(Note);
  oldOutput @12 :OldContents;
  oldError @13 :OldContents;
  shIsBash @14 :Bool;
  namesParts @15 :Bool;
  container @16 :Container;
  transfer @17 :Transfer;
}

struct User {
  uid @0 :UInt32;
  gid @1 :UInt32;
  name @2 :Data;
  groups @3 :List(Data);
}

enum After {
  start @0;
  success @1;
  failure @2;
  end @3;
  sameTask @4;
}

struct Condition {
  after @0 :After;
  job @1 :JobRef;
  delay @2 :Int64;
}

struct Dependency {
  anyOf @0 :List(Condition);
}

struct MailRequest {
  address @0 :Data;
  onBegin @1 :Bool;
  onEnd @2 :Bool;
  onFailure @3 :Bool;
  onRequeue @4 :Bool;
  atPercentOfLimit @5 :List(UInt32);
  noNotices @6 :Bool;
  onTimeLimit @7 :Bool;
  onInvalidDependency @8 :Bool;
  onStageOut @9 :Bool;
  forEachTask @10 :Bool;
}

struct NotifyRequest {
  onBegin @0 :Bool;
  onEnd @1 :Bool;
  onFailure @2 :Bool;
  onRequeue @3 :Bool;
  onWarning @4 :Bool;
}

struct JobRequest {
  name @0 :Data;
  account @1 :Data;
  demand @2 :Demand;
  array @3 :Array;
  hold @4 :Bool;
  priority @5 :Int32;
  begin @6 :Number;
  dependencies @7 :List(Dependency);
  singleton @8 :Bool;
  requeue @9 :Bool;
  retries @10 :UInt32;
  launch @11 :Launch;
  mail @12 :MailRequest;
  labels @13 :List(Label);
  requeueOnSilence @14 :Bool;
  deadline @15 :Number;
  leastTime @16 :Number;
  notify @17 :NotifyRequest;
}

struct Submission {
  payload @0 :Payload;
  jobs @1 :List(JobRequest);
}

struct Job {
  id @0 :UInt64;
  batch @1 :UInt64;
  owner @2 :User;
  submitted @3 :Int64;
  submitHost @4 :Data;
  request @5 :JobRequest;
}

enum State {
  pending @0;
  held @1;
  running @2;
  completed @3;
  failed @4;
  cancelled @5;
}

struct GpuShare {
  card @0 :UInt32;
  amount @1 :Int64;
}

struct PartShare {
  part @0 :UInt32;
  tasks @1 :UInt32;
}

struct Allotment {
  node @0 :Data;
  tasks @1 :UInt32;
  resources @2 :Resources;
  memoryLimited @3 :Bool;
  cards @4 :List(GpuShare);
  counted @5 :List(Count);
  spareThreads @6 :UInt32;
  parts @7 :List(PartShare);
}

struct Run {
  id @0 :RunId;
  job @1 :UInt64;
  started @2 :Int64;
  timeLimit @3 :Number;
  queue @4 :Data;
  placement @5 :List(Allotment);
  tier @6 :Data;
  demand @7 :Demand;
  suspendedSince @8 :Number;
  suspendedFor @9 :Int64;
  suspendedBy @10 :Data;
  yieldsTo @11 :Number;
}

enum Ending {
  exited @0;
  signalled @1;
  timeLimit @2;
  outOfMemory @3;
  launchFailed @4;
  cancelled @5;
  dependency @6;
  requeued @7;
  nodeFault @8;
  nodeLost @9;
  maintenance @10;
  preempted @11;
}

struct Consumption {
  cpuTime @0 :Int64;
  peakMemory @1 :Int64;
  gpuTime @2 :Int64;
  peakGpuMemory @3 :Int64;
}

struct Outcome {
  ending @0 :Ending;
  exitCode @1 :Number;
  signal @2 :Number;
  detail @3 :Data;
  used @4 :Consumption;
  grace @5 :Number;
}

struct Ended {
  job @0 :UInt64;
  tasks @1 :TaskRange;
  run @2 :Run;
  time @3 :Int64;
  outcome @4 :Outcome;
  requeued @5 :Bool;
}

struct Tally {
  pending @0 :UInt32;
  held @1 :UInt32;
  running @2 :UInt32;
  completed @3 :UInt32;
  failed @4 :UInt32;
  cancelled @5 :UInt32;
  suspended @6 :UInt32;
}

struct GpuCard {
  model @0 :Data;
  memory @1 :Int64;
}

struct GpuChoice {
  only @0 :List(Data);
  excluded @1 :List(Data);
}

struct GpuFault {
  reason @0 :Data;
  cards @1 :List(UInt32);
}

struct Hardware {
  cpus @0 :Int64;
  memory @1 :Int64;
  scratch @2 :Int64;
  gpus @3 :List(GpuCard);
  sockets @4 :UInt32;
  threadsPerCore @5 :UInt32;
  numaNodes @6 :UInt32;
  features @7 :List(Data);
  attributes @8 :List(Label);
  capabilities @9 :UInt64 = .unstatedCapabilities;
  hasUnknownGpus @10 :Bool;
  containerRuntimes @11 :List(Data);
}

enum NodeState {
  idle @0;
  mixed @1;
  full @2;
  draining @3;
  drained @4;
  maintenance @5;
  down @6;
  expected @7;
  asleep @8;
}

struct Window {
  id @0 :UInt32;
  start @1 :Int64;
  end @2 :Int64;
  nodes @3 :List(Data);
  reason @4 :Data;
  name @5 :Data;
  users @6 :List(Data);
  weekly @7 :Bool;
  reclaims @8 :Bool;
  amount @9 :Resources;
  shares @10 :List(Resources);
  whilePresent @11 :Bool;
}

struct StepRequest {
  tasks @0 :Number;
  nodes @1 :Number;
  tasksPerNode @2 :Number;
  cpusPerTask @3 :Number;
  requiredNodes @4 :List(Data);
  excludedNodes @5 :List(Data);
  exclusive @6 :Bool;
  mostNodes @7 :Number;
  allCpus @8 :Bool;
  overcommit @9 :Bool;
  gpus @10 :Number;
  gpusPer @11 :Per;
  allGpus @12 :Bool;
  memory @13 :Number;
  memoryPer @14 :Per;
  ranksInTurn @15 :UInt32;
  rankNodes @16 :List(Data);
  within @17 :Number;
  atOnce @18 :Bool;
  name @19 :Data;
  container @20 :Container;
}

struct StepShare {
  node @0 :Data;
  tasks @1 :UInt32;
  cpus @2 :Int64;
  cpuPlaces @3 :List(UInt32);
  cards @4 :List(GpuShare);
  memory @5 :Number;
  ranks @6 :List(UInt32);
}

struct StepLayout {
  run @0 :RunId;
  step @1 :UInt32;
  exclusive @2 :Bool;
  nodes @3 :List(StepShare);
}

struct StepKey {
  run @0 :RunId;
  step @1 :UInt32;
}

struct StepView {
  key @0 :StepKey;
  name @1 :Data;
  placement @2 :List(Allotment);
  started @3 :Int64;
  ended @4 :Number;
  outcome @5 :Outcome;
  used @6 :Consumption;
}

enum Obstacle {
  none @0;
  resources @1;
  priority @2;
  held @3;
  dependency @4;
  beginTime @5;
  arrayLimit @6;
  queueLimit @7;
  noShares @8;
  nodesUnavailable @9;
  maintenance @10;
  impossible @11;
}

struct TaskView {
  tasks @0 :List(TaskRange);
  state @1 :State;
  obstacle @2 :Obstacle;
  reason @3 :Data;
  run @4 :Run;
  ended @5 :Number;
  outcome @6 :Outcome;
  used @7 :Consumption;
  account @8 :Data;
  restarts @9 :UInt32;
  demand @10 :Demand;
  stopping @11 :Bool;
  gpuIdle @12 :Number;
  notices @13 :List(Data);
}

struct JobView {
  job @0 :Job;
  queue @1 :Data;
  timeLimit @2 :Number;
  tally @3 :Tally;
  firstStarted @4 :Number;
  finished @5 :Number;
  tasks @6 :List(TaskView);
  project @7 :Data;
  defaultMemoryPerCpu @8 :Number;
  tier @9 :Data;
}

struct WaitingJob {
  id @0 :UInt64;
  name @1 :Data;
  user @2 :Data;
  state @3 :State;
  reason @4 :Data;
  asked @5 :Resources;
  timeLimit @6 :Number;
  tier @7 :Data;
}

struct NodeTask {
  job @0 :UInt64;
  task @1 :UInt64;
  user @2 :Data;
  resources @3 :Resources;
  tier @4 :Data;
  suspended @5 :Bool;
  gpuIdle @6 :Number;
}

struct NodeView {
  name @0 :Data;
  state @1 :NodeState;
  reason @2 :Data;
  hardware @3 :Hardware;
  free @4 :Resources;
  counted @5 :List(Count);
  freeCounted @6 :List(Count);
  features @7 :List(Data);
  attributes @8 :List(Label);
  queues @9 :List(Data);
  confinement @10 :Data;
  tasks @11 :List(NodeTask);
  gpuFault @12 :GpuFault;
  owners @13 :List(Data);
  lending @14 :Data;
  powerFault @15 :Data;
}

struct TierLoad {
  tier @0 :Data;
  pending @1 :UInt64;
  held @2 :UInt64;
  running @3 :UInt64;
  suspended @4 :UInt64;
  allocated @5 :Resources;
}

struct Workload {
  user @0 :Data;
  queue @1 :Data;
  pending @2 :UInt64;
  held @3 :UInt64;
  running @4 :UInt64;
  readySince @5 :Number;
  suspended @6 :UInt64;
}

struct ShareView {
  name @0 :Data;
  path @1 :Data;
  depth @2 :UInt32;
  isUser @3 :Bool;
  shares @4 :Float64;
  target @5 :Float64;
  usage @6 :Float64;
  cpuSeconds @7 :Float64;
  running @8 :UInt64;
  waiting @9 :UInt64;
  wouldGet @10 :Real;
  reachesTargetIn @11 :Number;
}

struct Suggestion {
  text @0 :Data;
  demand @1 :Demand;
}

struct Explanation {
  state @0 :State;
  obstacle @1 :Obstacle;
  summary @2 :Data;
  details @3 :List(Data);
  expectedStart @4 :Number;
  suggestion @5 :Suggestion;
  likelyStart @6 :Number;
}

struct Stranded {
  job @0 :UInt64;
  user @1 :Data;
  reason @2 :Data;
}

struct People {
  names @0 :List(Data);
}

struct Hooks {
  prolog @0 :Data;
  epilog @1 :Data;
  health @2 :Data;
  healthInterval @3 :Int64;
  timeout @4 :Int64;
  fence @5 :Data;
}

enum NodeLogin {
  never @0;
  withJob @1;
  always @2;
}

struct UsageKey {
  user @0 :Data;
  account @1 :Data;
  queue @2 :Data;
  node @3 :Data;
}

struct UsageSum {
  carriedIn @0 :Int64;
  started @1 :Int64;
  firstAttempts @2 :Int64;
  waitedSeconds @3 :Float64;
  runTime @4 :Int64;
  cpuSeconds @5 :Float64;
  gpuSeconds @6 :Float64;
  memorySeconds @7 :Float64;
  usedCpuSeconds @8 :Float64;
  usedGpuSeconds @9 :Float64;
  usedMemorySeconds @10 :Float64;
  preempted @11 :Int64;
  lostCpuSeconds @12 :Float64;
  lostGpuSeconds @13 :Float64;
}

struct Term {
  epoch @0 :UInt64;
  generation @1 :UInt64;
  inSync @2 :Bool;
}

enum CopyState {
  inSync @0;
  catchingUp @1;
  away @2;
}

struct StandbyView {
  host @0 :Data;
  endpoint @1 :Data;
  masterEndpoint @2 :Data;
  state @3 :CopyState;
  since @4 :Int64;
  term @5 :Term;
  automatic @6 :Bool;
  etcdAnswers @7 :Bool;
}

struct SiteFailover {
  etcd @0 :List(Data);
}
