// A worker. Browsers slow a hidden tab's own timers to one a minute, which would delay an alarm by as much.

setInterval(() => postMessage(null), 500);
