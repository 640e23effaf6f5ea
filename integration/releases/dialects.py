"""What the dialects print for programs to parse, as a transcript of commands that were run on a release's specimen.

Each entry of a transcript is a line "$ DIALECT: COMMAND", what that printed, and its exit status unless that was 0.
A comment after the command may have these words:

  keyed  fields are known by name, so a later release may add some
  clock  times and usage are left out, since they depend on when it ran
"""

import re
import socket
from collections.abc import Iterable

from harness import Cluster

# The ids are those that specimen.fill() gets: 1 to 7 and 12 have finished, 8 is held and 10 waits for it. Nothing here
# may depend on how long ago that was. A job runs from the first submission on, which is therefore the last part.
COMMANDS = r"""
slurm: squeue
slurm: squeue -h -r -o '%i|%A|%F|%K|%j|%u|%a|%P|%T|%t|%r|%E|%l|%M|%D|%C|%m|%V|%Z'
slurm: squeue -j 10 -O jobid:8,state:.10,reason,timelimit,numcpus,tres-alloc:40
slurm: squeue -h -j 999 2>&1
slurm: sinfo
slurm: sinfo -h -N -o '%N|%P|%T|%t|%c|%m|%C|%G|%E'
slurm: sinfo -s
slurm: sinfo -T
slurm: sacct -j 1,2,3,6,7,8,10,12
slurm: sacct -P -j 1,2,3,6,7,8,10,12 -o jobid,jobidraw,jobname,user,account,state,exitcode,reason,submit,start,end
slurm: sacct -p -n -j 1,2 -o jobid,elapsed,elapsedraw,timelimit,ncpus,nnodes,nodelist,reqmem,alloctres,maxrss,totalcpu
slurm: sacct -X -n -P -S 2000-01-01 -E 2100-01-01 -s F -o jobid
slurm: sacctmgr -n -P list associations format=cluster,account,user,share
slurm: sshare -a -n -P -o account,user,rawshares,normshares
slurm: seff 2
slurm: scontrol show job 1  # keyed
slurm: scontrol -o show job 8 10  # keyed
slurm: scontrol show node  # keyed
slurm: scontrol show partition  # keyed
slurm: scontrol show reservation  # keyed
slurm: scontrol show licenses  # keyed
slurm: scontrol show config  # keyed clock
slurm: scontrol show hostnames 'n[1-2]'
slurm: scontrol write batch_script 8 -
torque: qstat -c
torque: qstat -i -t -n -1
torque: qstat -f 8 10  # keyed
torque: qstat -x 1 2  # keyed
torque: qstat -x -f -F json 2 '3[5]' 6 7  # keyed
torque: qstat 999 2>&1
torque: qstat -Q
torque: qstat -Q -f  # keyed
torque: qstat -q main
torque: qstat -B
torque: qselect -s H -q main@specimen
torque: pbsnodes -a  # keyed
torque: pbsnodes -x  # keyed
torque: pbsnodes -l -n
gridengine: qstat
gridengine: qstat -g d -r
gridengine: qstat -xml -r  # keyed
gridengine: qstat -g c
gridengine: qstat -j 8  # keyed
gridengine: qstat -xml -j 10  # keyed
gridengine: qstat -j 1 2>&1
gridengine: qacct -j 1  # keyed
gridengine: qacct -j sh  # keyed
gridengine: qacct -o -P
gridengine: qhost -q
gridengine: qhost -xml -q  # keyed
gridengine: qconf -sql -sel -spl -sstree
lsf: bjobs -w 1 2 3 6 7 8 10
lsf: bjobs -noheader -o "id jobindex stat user queue job_name exit_code exec_host dependency delimiter='|'" 1 2 3 8 10
lsf: bjobs -json -o 'jobid stat proj_name slots memlimit runtimelimit submit_time start_time finish_time' 1 7 999
lsf: bjobs -A 3 8
lsf: bjobs -l 2
lsf: bjobs 999 2>&1
lsf: bhosts -w
lsf: bqueues
lsf: bparams -a  # keyed
lsf: lsid
htcondor: condor_q -af:j JobStatus Owner Cmd Args RequestCpus QDate
htcondor: condor_q -format '%d.' ClusterId -format '%d\n' ProcId
htcondor: condor_q -long 10  # keyed clock
htcondor: condor_q -json 8.1  # keyed clock
htcondor: condor_q -nobatch  # clock
htcondor: condor_history
htcondor: condor_history -af:jt JobStatus ExitCode ExitBySignal ExitSignal JobStartDate CompletionDate LastRemoteHost
htcondor: condor_history -json -attributes ClusterId,ProcId,JobStatus,ExitCode,MinHosts,RequestMemory 2
htcondor: condor_status -af Name State Activity Cpus Memory SlotType
slurm: sbatch --parsable -D / -o /dev/null -J runs -c 2 --mem 1G -t 600 --wrap 'exec sleep infinity'
slurm: until squeue -h -n runs -t R | grep -q .; do sleep 0.05; done
slurm: squeue -h -n runs -o '%i|%T|%R|%N|%B|%C|%m|%l'
slurm: sinfo -h -N -o '%N|%T|%C|%e'
torque: qstat -r -n -1  # clock
torque: qstat -f "$(qselect -s R)"  # keyed clock
torque: pbsnodes -aSj
gridengine: qstat -s r -f  # clock
gridengine: qstat -s r -xml  # keyed clock
lsf: bjobs -r -noheader -o 'jobid stat first_host exec_host slots'
lsf: bhosts
htcondor: condor_q -run -af:j JobStatus RemoteHost CpusProvisioned
htcondor: condor_status -af Name State Activity Cpus Memory RemoteOwner
slurm: sbatch -H -t 1 --wrap true
torque: echo true | qsub -h -l walltime=60
torque: echo true | qsub -h -l walltime=60 -t 1-2
gridengine: echo true | qsub -h -l h_rt=60 -N one
gridengine: echo true | qsub -h -l h_rt=60 -terse -t 1-3:2
gridengine: qdel one
lsf: bsub -H -W 1 -J two true
lsf: bsub -H -W 1 -q main 'true'
lsf: bkill -J two
htcondor: printf 'executable = /bin/true\nhold = true\nallowed_job_duration = 60\nqueue 2\n' | condor_submit
htcondor: printf 'executable = /bin/true\nhold = true\nallowed_job_duration = 60\nqueue 2\n' | condor_submit -terse
htcondor: condor_rm 10.0
""".strip().splitlines()

# In the specimen every job was submitted from "head".
HOST = rf"\b(head|{re.escape(socket.gethostname().split('.')[0])})\b"
OF_THE_HOST = {
    HOST: "head",
    r"head +": "head ",
    r"(?<=Arch=)\w+|(?<=lx-)\w+ *": "ARCH ",
    r"(availmem=\w+),[^<\n]*": r"\1,ATTRIBUTES",
}
OF_THE_CLOCK = {
    r"\w{3} \w{3} +\d+ [\d:]{8} \d{4}|[\d/-]{8,10}[T ][\d:]{8}|\b\d{10}\b|\b\d\d:\d\d:\d\d\b": "TIME",
    r"(?<=resources_used.mem = )\d+": "SIZE",
}


def says(command: str, word: str) -> bool:
    return word in command.partition("  # ")[2].split()


def masked(command: str, output: str) -> str:
    for pattern, replacement in (OF_THE_HOST | (OF_THE_CLOCK if says(command, "clock") else {})).items():
        output = re.sub(pattern, replacement, output)
    return output


def run_all(cluster: Cluster, commands: Iterable[str]) -> dict[str, str]:
    """What each command prints, on a specimen that has just been started."""
    outputs = {}
    for command in commands:
        dialect, line = command.split(": ", 1)
        done = cluster.shell(f'eval "$(allot env {dialect})"; {line}', env={"TZ": "UTC0"}, check=False)
        status = f"[exit status {done.returncode}]\n" if done.returncode else ""
        outputs[command] = masked(command, done.stdout.replace(str(cluster.root), "/ROOT")) + status
    return outputs


def as_transcript(outputs: dict[str, str]) -> str:
    return "".join(f"$ {command}\n{output}" for command, output in outputs.items())


def read_transcript(text: str) -> dict[str, str]:
    parts = re.split(r"^\$ (.*)\n", text, flags=re.MULTILINE)
    return {command: masked(command, output) for command, output in zip(parts[1::2], parts[2::2], strict=True)}


def still_holds(command: str, then: str, now: str) -> bool:
    """Output is the same to the byte. If it is keyed, its words need only come in the same order."""
    if not says(command, "keyed"):
        return then == now
    word = r"<[^>]*>|[{}]|[^\s<,{}]+"
    later = iter(re.findall(word, now))
    return all(each in later for each in re.findall(word, then))
