import{i as n}from"./index-CIc6ckAF.js";function e({children:r}){return!n()&&r}export{e as F};
