"""Learn in a plain PettingZoo loop: shared tabular Q-learning of when to turn.

An agent knows only whether its reading just rose, and either goes on or turns at random.
"""

import numpy as np

import srcloc

GO_ON, TURN = 0, 1
EPISODES, EXPLORATION, LEARNING_RATE = 300, 0.2, 0.002

env = srcloc.parallel_env(n_agents=2, zone="50-100", n_scenes=None, episodes_per_scene=6)
rng = np.random.default_rng(0)
values = np.zeros((2, 2))  # The next reward, by whether the reading rose and by choice.

for episode in range(EPISODES):
    seen, _ = env.reset(seed=episode)
    rose, heading = dict.fromkeys(env.agents, 0), dict.fromkeys(env.agents, 1)
    while env.agents:
        choice = {}
        for agent in env.agents:
            explores = rng.random() < EXPLORATION
            choice[agent] = rng.integers(2) if explores else values[rose[agent]].argmax()
            allowed = seen[agent]["action_mask"]
            if choice[agent] == TURN or not allowed[heading[agent]]:
                heading[agent] = rng.choice(np.flatnonzero(allowed[1:])) + 1
        before, (seen, rewards, _, _, _) = seen, env.step(heading)
        for agent, reward in rewards.items():
            cell = rose[agent], choice[agent]
            values[cell] += LEARNING_RATE * (reward - values[cell])
            rose[agent] = int(seen[agent]["rss_db"][0] > before[agent]["rss_db"][0])

for state, learned in zip(("fell", "rose"), values, strict=True):
    print(f"when the reading {state}: {'go on' if learned.argmax() == GO_ON else 'turn'}")
