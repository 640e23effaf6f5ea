ARG BASE
FROM $BASE
ARG PACKAGES
COPY allot.deb host /opt/cluster/
RUN (dpkg --status $PACKAGES >/dev/null 2>&1 || (apt-get update && apt-get install -y --no-install-recommends $PACKAGES)) \
 && dpkg --install /opt/cluster/allot.deb \
 && ln -sfn /var/lib/allot /run/allot \
 && mkdir -p /run/sshd \
 && echo 'StrictHostKeyChecking accept-new' >/etc/ssh/ssh_config.d/cluster.conf
